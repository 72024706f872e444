#include "model/format.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "model/sections.hpp"
#include "model/validate.hpp"

namespace leanboost {
namespace {

// The high bit and the line ending show a file that has been through a text conversion.
constexpr std::string_view kMagic = "\x89LBOOST\n";

struct Header {
  uint32_t version;
  uint64_t length;
  uint32_t checksum;
};

[[noreturn]] void refuse_as_altered(std::string_view sign) {
  throw FormatError(concat("the model has been altered or corrupted: ", sign));
}

[[noreturn]] void refuse_as_too_new(std::string_view sign) {
  throw FormatError(concat("the model is too new: ", sign, ". Load it with a newer leanboost."));
}

// The header has a checksum of its own, so that a changed length is not taken for truncation.
Header read_header(std::string_view bytes) {
  if (bytes.substr(0, kMagic.size()) != kMagic.substr(0, bytes.size())) {
    throw FormatError("this is not a leanboost model: it does not start as one");
  }
  if (bytes.size() < kModelHeaderBytes) {
    throw FormatError(concat("the model is truncated: it has only ", bytes.size(), " bytes"));
  }
  ByteReader in(bytes.substr(kMagic.size()));
  const auto version = in.get<uint32_t>();
  const Header header{version, in.get<uint64_t>(), in.get<uint32_t>()};
  const bool intact = in.get<uint32_t>() == crc32_of(bytes.substr(0, kModelHeaderBytes - 4));
  if (version > kFormatVersion) {
    refuse_as_too_new(concat("its format version is ", version, " and this library reads ",
                             kFormatVersion,
                             intact ? "" : " (or it was altered: its checksum is wrong)"));
  }
  if (!intact) refuse_as_altered("its header does not match its checksum");
  if (version == 0 || header.length < kModelHeaderBytes) refuse_model("its header is impossible");
  return header;
}

ModelParts read_sections(ByteReader body) {
  ModelParts parts;
  const auto sections = model_sections();
  auto next = sections.begin();
  while (!body.done()) {
    const std::string_view tag = body.take(4);
    ByteReader in(body.take(body.get<uint64_t>()), body.version());
    const auto found = std::find_if(sections.begin(), sections.end(),
                                    [&](const Section& section) { return section.tag == tag; });
    if (found == sections.end()) {
      if (tag[0] >= 'a' && tag[0] <= 'z') continue;
      refuse_as_too_new("it has a section that this library does not know");
    }
    while (next < found && next->is_needed != nullptr) ++next;
    if (found != next++) refuse_model("its sections are repeated or out of order");
    found->read(in, parts);
    if (!in.done()) refuse_model(concat("section ", tag, " is longer than its contents"));
  }
  next = std::ranges::find(next, sections.end(), nullptr, &Section::is_needed);
  if (next != sections.end()) refuse_model(concat("section ", next->tag, " is missing"));
  return parts;
}

}  // namespace

uint64_t serialized_length(std::string_view bytes) { return read_header(bytes).length; }

std::string serialize(const Model& model, SavedAs form) {
  validate_structure(model);
  ByteWriter out;
  out.bytes.resize(kModelHeaderBytes);
  for (const Section& section : model_sections()) {
    if (section.is_needed != nullptr && !section.is_needed(model)) continue;
    if (section.only_in_objects && form == SavedAs::file) continue;
    out.bytes += section.tag;
    out.put(uint64_t{0});
    const size_t start = out.bytes.size();
    section.write(model, out);
    ByteWriter length;
    length.put(uint64_t{out.bytes.size() - start});
    out.bytes.replace(start - 8, 8, length.bytes);
  }
  ByteWriter header{std::string(kMagic)};
  header.put(kFormatVersion);
  header.put(uint64_t{out.bytes.size()});
  header.put(crc32_of(std::string_view(out.bytes).substr(kModelHeaderBytes)));
  header.put(crc32_of(header.bytes));
  out.bytes.replace(0, kModelHeaderBytes, header.bytes);
  return std::move(out.bytes);
}

ModelPtr deserialize(std::string_view bytes) {
  const Header header = read_header(bytes);
  if (bytes.size() < header.length) {
    throw FormatError(concat("the model is truncated: it has ", bytes.size(), " of its ",
                             header.length, " bytes"));
  }
  if (bytes.size() > header.length) refuse_as_altered("more bytes follow its end");
  const std::string_view body = bytes.substr(kModelHeaderBytes);
  if (crc32_of(body) != header.checksum) refuse_as_altered("it does not match its checksum");
  const ModelParts parts = read_sections(ByteReader(body, header.version));
  validate_structure(parts);
  validate_settings(parts);
  return std::make_shared<const Model>(parts);
}

}  // namespace leanboost
