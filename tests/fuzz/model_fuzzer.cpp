// Any bytes with the right checksums are refused with FormatError, or give a model that can be
// saved again, described and walked.
#include "check.hpp"
#include "model/forest.hpp"
#include "model/inspect.hpp"
#include "model/paths.hpp"
#include "model/tree_tops.hpp"
#include "random_model.hpp"
#include "resealed.hpp"

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

namespace leanboost::test {
namespace {

void walk(const Model& model, const std::vector<double>& row) {
  const Forest& forest = model.forest();
  std::vector<double> channels;
  for (const uint32_t feature : forest.features) channels.push_back(row[feature]);
  for (const LookUp& look_up : forest.look_ups) {
    channels.push_back(look_up.value(forest.tables.data(), channels[look_up.channel]));
  }
  channels.push_back(0);  // for a forest with no splits
  const Values values{channels.data(), 1};
  const TreeRun run = forest.run(0, model.tree_count());
  for (uint32_t index = 0; index < run.count; ++index) {
    const Tree tree = model.tree(index);
    const uint32_t leaf = run.view(index).leaf_of(values, 0);
    check(tree.nodes[leaf].is_leaf(), "a walk ends at a leaf");
    check(model.statistics || leaf == naive_leaf(tree, row.data()), "it is the right leaf");
    [[maybe_unused]] const volatile double margin = run.view(index).margin_of(leaf, values, 0);
  }
}

void try_model(const std::string& bytes) {
  ModelPtr model;
  try {
    model = deserialize(bytes);
  } catch (const FormatError&) {
    return;
  }
  const std::string saved = serialize(*model);
  check(serialize(*deserialize(saved)) == saved, "saving and loading changes nothing");
  deserialize(serialize(*slice_model(*model, 0, model->rounds(), 2)));
  node_table(*model);
  if (model->schema->features.size() > bytes.size()) return;  // a row of it would be slow to make
  importance(*model, "gain");
  for (const double value : {kNaN, 0.0, 1.0, 3.0, 40.0, kInf}) {
    walk(*model, std::vector<double>(model->schema->features.size(), value));
  }
  check(model->forest().paths()->trees.size() == model->tree_count(), "each tree has its paths");
  check(model->forest().tops()->trees.size() == model->tree_count(), "each tree has its top");
}

// Mutates one section and corrects its length, which a blind insertion would leave wrong. Gives
// nothing if there is no section of that number.
std::string with_section_mutated(std::string_view bytes, unsigned number, size_t room) {
  try {
    ByteReader in(bytes);
    in.take(kModelHeaderBytes);
    std::string_view old;
    for (unsigned i = 0; i <= number; ++i) {
      in.take(4);
      old = in.take(in.get<uint64_t>());
    }
    std::string section(old);
    section.resize(old.size() + room);
    if (section.empty()) return {};
    section.resize(LLVMFuzzerMutate(section.data(), old.size(), section.size()));
    const size_t start = old.data() - bytes.data();
    ByteWriter out{std::string(bytes.substr(0, start - 8))};
    out.put(uint64_t{section.size()});
    return concat(out.bytes, section, bytes.substr(start + old.size()));
  } catch (const FormatError&) {
    return {};
  }
}

}  // namespace
}  // namespace leanboost::test

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  const std::string changed = size > max_size ? ""
                                              : leanboost::test::with_section_mutated(
                                                    {data, size}, seed % 8, max_size - size);
  return changed.empty() ? LLVMFuzzerMutate(data, size, max_size) : changed.copy(data, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace leanboost;
  const std::string bytes(data, size);
  test::try_model(size < kModelHeaderBytes ? bytes : test::resealed(bytes));
  return 0;
}
