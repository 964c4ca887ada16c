#pragma once

// The search for each kind of source, among which make_search() chooses.

#include "affinityprop/similarity.hpp"

namespace affinityprop {

class Graph;
class Limited;
class Points;
class SparsePoints;
class StoredMatrix;

std::unique_ptr<Search> kd_search(const Points& points, Indices columns, Runtime& runtime);
std::unique_ptr<Search> screen_search(const Points& points, Indices columns, Runtime& runtime);
std::unique_ptr<Search> sparse_search(const SparsePoints& points, Indices columns,
                                      Runtime& runtime);
std::unique_ptr<Search> matrix_search(const StoredMatrix& matrix, Indices columns,
                                      Runtime& runtime);
std::unique_ptr<Search> graph_search(const Graph& graph, Indices columns);
std::unique_ptr<Search> limited_search(const Limited& limited, Indices columns, Runtime& runtime);
std::unique_ptr<Search> scan_search(const Similarity& similarity, Indices columns,
                                    Runtime& runtime);

}  // namespace affinityprop
