#include "model/schema_section.hpp"

#include <utility>

#include "base/limits.hpp"

namespace leanboost {
namespace {

constexpr size_t kLeastFeatureBytes = 17;
// The bits of a Container's first byte.
constexpr uint8_t kSparse = 1;
constexpr uint8_t kZerosBesideMissing = 2;
constexpr uint8_t kHadInfinity = 4;  // only read: `seen` has it now
constexpr uint8_t kDense = 8;
constexpr uint8_t kKeepsCodes = 16;
// Lesser values of its byte leave zeros possible.
constexpr uint8_t kNoZeros = 2;

void write_feature(const Feature& feature, ByteWriter& out) {
  out.put(feature.name);
  out.put(feature.kind);
  out.put(feature.origin);
  out.put(feature.levels);
  out.put(feature.level_kind);
}

Feature read_feature(ByteReader& in) {
  Feature feature;
  feature.name = in.get<std::string>();
  feature.kind = in.get<FeatureKind>();
  feature.origin = in.get<int64_t>();
  feature.levels = in.get_list<std::string>();
  if (in.version() >= 2) feature.level_kind = in.get<ValueKind>();
  return feature;
}

// Version 1 lists every column. Later ones list those that are not plain, each with its number.
Features read_features(ByteReader& in) {
  const bool numbered = in.version() >= 2;
  const size_t count = numbered ? in.get<uint32_t>() : in.get_count(kLeastFeatureBytes);
  if (count > kMaxColumns) refuse_model("it has too many columns");
  const size_t listed = numbered ? in.get_count(kLeastFeatureBytes) : count;
  std::vector<uint32_t> columns;
  std::vector<Feature> held;
  for (uint32_t index = 0, next = 0; index < listed; ++index) {
    const uint32_t column = numbered ? in.get<uint32_t>() : index;
    if (column < next || column >= count) refuse_model("its columns are out of order");
    next = column + 1;
    Feature feature = read_feature(in);
    if (feature == Feature{}) continue;
    columns.push_back(column);
    held.push_back(std::move(feature));
  }
  held.shrink_to_fit();
  return {count, std::move(columns), std::move(held)};
}

std::vector<uint32_t> columns_with_traits(const Features& features) {
  std::vector<uint32_t> columns = features.described_columns();
  std::erase_if(columns, [&](uint32_t column) {
    const Feature& own = features[column];
    return !is_time(own.time_kind) && !own.needs_doubles && !own.takes_only_categories &&
           own.other_level == 0;
  });
  return columns;
}

uint32_t read_column_number(ByteReader& in, const Schema& schema) {
  const auto column = in.get<uint32_t>();
  if (column >= schema.features.size()) refuse_model("it describes a column that it lacks");
  return column;
}

}  // namespace

void write_columns(const Model& model, ByteWriter& out) {
  const Schema& schema = *model.schema;
  out.put(schema.named);
  out.put(schema.missing);
  out.put(schema.absent_is_missing);
  out.put(schema.periods_are_ordinals);
  out.put_count(schema.features.size());
  const std::vector<uint32_t> described = schema.features.described_columns();
  out.put_count(described.size());
  for (const uint32_t column : described) {
    out.put(column);
    write_feature(schema.features[column], out);
  }
}

void read_columns(ByteReader& in, ModelParts& model) {
  auto schema = std::make_shared<Schema>();
  schema->named = in.get<bool>();
  schema->missing = in.get<double>();
  if (in.version() >= 2) schema->absent_is_missing = in.get<bool>();
  schema->periods_are_ordinals = in.version() < 2 || in.get<bool>();
  schema->features = read_features(in);
  model.schema = std::move(schema);
}

bool has_traits(const Model& model) {
  return model.schema->is_imported || !columns_with_traits(model.schema->features).empty();
}

void write_traits(const Model& model, ByteWriter& out) {
  const std::vector<uint32_t> columns = columns_with_traits(model.schema->features);
  out.put(model.schema->is_imported);
  out.put_count(columns.size());
  for (const uint32_t column : columns) {
    const Feature& feature = model.schema->features[column];
    out.put(column);
    out.put(feature.time_kind);
    out.put(feature.needs_doubles);
    out.put(feature.takes_only_categories);
    out.put(feature.other_level);
  }
}

void read_traits(ByteReader& in, ModelParts& model) {
  auto schema = std::make_shared<Schema>(*model.schema);
  schema->is_imported = in.get<bool>();
  const Features& features = model.schema->features;
  std::map<uint32_t, Feature> described;
  for (const uint32_t column : features.described_columns()) described[column] = features[column];
  for (size_t left = in.get_count(11); left > 0; --left) {
    Feature& feature = described[read_column_number(in, *model.schema)];
    feature.time_kind = in.get<ValueKind>();
    feature.needs_doubles = in.get<bool>();
    feature.takes_only_categories = in.get<bool>();
    feature.other_level = in.get<uint32_t>();
  }
  schema->features = {features.size(), std::move(described)};
  model.schema = std::move(schema);
}

void write_seen(const Model& model, ByteWriter& out) {
  out.put(model.schema->seen.infinity);
  out.put(model.schema->seen.no_zeros ? kNoZeros : uint8_t{0});
}

void read_seen(ByteReader& in, ModelParts& model) {
  auto schema = std::make_shared<Schema>(*model.schema);
  schema->seen = {in.get<bool>(), in.get<uint8_t>() == kNoZeros};
  model.schema = std::move(schema);
}

void write_container(const Model& model, ByteWriter& out) {
  const Container& container = model.schema->container;
  out.put(static_cast<uint8_t>((container.sparse == true ? kSparse : 0) |
                               (container.sparse == false ? kDense : 0) |
                               (container.keeps_codes ? kKeepsCodes : 0) |
                               (container.zeros_beside_missing ? kZerosBesideMissing : 0)));
  out.put_count(container.declared.size());
  for (const auto& [column, own] : container.declared) {
    out.put(column);
    out.put(own.labels);
    out.put(own.integer_bytes);
    out.put(own.is_signed);
  }
}

void read_container(ByteReader& in, ModelParts& model) {
  auto schema = std::make_shared<Schema>(*model.schema);
  const auto bits = in.get<uint8_t>();
  if (bits >= 2 * kKeepsCodes) refuse_model("it describes its training table in an unknown way");
  if ((bits & (kSparse | kDense)) != 0) schema->container.sparse = (bits & kSparse) != 0;
  schema->container.zeros_beside_missing = (bits & kZerosBesideMissing) != 0;
  schema->container.keeps_codes = (bits & kKeepsCodes) != 0;
  schema->seen.infinity |= (bits & kHadInfinity) != 0;
  for (size_t left = in.get_count(10); left > 0; --left) {
    DeclaredLevels& own = schema->container.declared[read_column_number(in, *schema)];
    own = {in.get_list<std::string>(), in.get<uint8_t>(), in.get<bool>()};
  }
  model.schema = std::move(schema);
}

}  // namespace leanboost
