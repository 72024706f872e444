#include "plan/plan.hpp"

#include <algorithm>

#include "plan/arrange.hpp"

namespace leanboost {
namespace {

std::string_view in_words(Placement placement, Space space, bool paged) {
  if (placement == Placement::spilled) return "spilled to disk, and read in pages";
  if (placement == Placement::device) return "on the GPU";
  if (space == Space::host) return "in host memory";
  return paged ? "in host memory, and streamed to the GPU in pages" : "copied to the GPU";
}

}  // namespace

Plan plan_of(const RunShape& shape, Bytes limit, bool as_bound) {
  const Footprint least = least_footprint(shape);
  const std::optional<Footprint> fitting = arrange(shape, limit, as_bound);
  const Footprint& chosen = fitting ? *fitting : least;
  const Arrangement& arrangement = chosen.arrangement;
  const Placement placement = shape.sets[0].grown_at(arrangement.placement);
  Plan plan{chosen.peak, least.peak, fitting.has_value(), chosen.items,
            std::string(in_words(placement, shape.space, arrangement.page_bytes > 0))};
  const auto add_spilled = [&plan](const BinLayout& layout, Placement where) {
    if (where != Placement::spilled) return;
    plan.spill_bytes += layout.bytes() - BinStore::bytes(layout, where).host;
  };
  for (const SetShape& set : shape.sets) {
    add_spilled(*set.layout, set.placed.value_or(binned_at(shape, arrangement)));
    if (set.derived) add_spilled(*set.derived, arrangement.placement);
  }
  if (plan.spill_bytes > 0 && placement != Placement::spilled) {
    plan.bins += ", apart from some on disk";
  }
  const uint64_t tree_bytes =
      sizeof(Tree) + shape.max_nodes * sizeof(Node) +
      (shape.task.vector_leaves ? 2 * (shape.max_nodes + 1) * shape.task.outputs : 0) +
      (shape.max_set_codes == 0 ? 0 : 4 * (shape.max_set_codes + shape.max_nodes)) +
      (shape.max_terms == 0 ? 0 : shape.max_nodes * (4 + shape.max_terms * sizeof(LinearTerm)));
  plan.model_bytes_per_round = shape.trees_per_round() * tree_bytes;
  return plan;
}

std::string Plan::describe() const {
  const bool on_gpu = peak.device > 0;
  std::string text;
  const auto line = [&](std::string_view name, const std::string& host, const std::string& device) {
    const auto padding = [](size_t width, size_t used) {
      return std::string(width - std::min(width, used), ' ');
    };
    text += concat(name, padding(44, name.size() + host.size()), host);
    text += on_gpu ? concat(padding(12, device.size()), device, "\n") : "\n";
  };
  const auto row = [&](std::string_view name, Bytes bytes) {
    line(name, format_bytes(bytes.host), format_bytes(bytes.device));
  };
  line("Working memory", "host", "device");
  for (const PlanItem& item : items) row(concat("  ", item.name), item.bytes);
  row("Peak", peak);
  row("Least that will do", least);
  if (!fits) text += "The run does not fit within its limits.\n";
  text += concat("The bins are ", bins,
                 spill_bytes > 0 ? concat(" (", format_bytes(spill_bytes), ")") : "", ".\n");
  return text + concat("The model itself grows by at most ", format_bytes(model_bytes_per_round),
                       " a round.\n");
}

}  // namespace leanboost
