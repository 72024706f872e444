// The section of a model file that says how columns are read.
#pragma once
#include "model/bytes.hpp"
#include "model/model.hpp"

namespace leanboost {

void write_columns(const Model& model, ByteWriter& out);
void read_columns(ByteReader& in, ModelParts& model);

// The features' last three fields, which few models have.
bool has_traits(const Model& model);
void write_traits(const Model& model, ByteWriter& out);
void read_traits(ByteReader& in, ModelParts& model);

void write_seen(const Model& model, ByteWriter& out);
void read_seen(ByteReader& in, ModelParts& model);

void write_container(const Model& model, ByteWriter& out);
void read_container(ByteReader& in, ModelParts& model);

}  // namespace leanboost
