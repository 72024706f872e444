// The section of a model file that says how columns are read.
#pragma once
#include "model/bytes.hpp"
#include "model/model.hpp"

namespace leanboost {

void write_columns(const Model& model, ByteWriter& out);
void read_columns(ByteReader& in, ModelParts& model);

}  // namespace leanboost
