// Included first by every file, the generated one too, so that all share the smallest Rcpp.
#pragma once
#include <Rcpp/Lightest>
