#pragma once

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// Nested boxes around points of few dimensions. Every leaf but the last has kGroupRows points.
class KdTree {
 public:
  /// Nodes are in preorder: a node's children are the one after it, and that one's `next`.
  struct Node {
    /// Positions in `order()`.
    Index first, last;
    /// The node after this one's subtree.
    Index next;
  };

  /// `table` has a row for every point of the source.
  KdTree(Similarity::Coordinates table, Indices points, Runtime& runtime);

  /// The points, leaf by leaf. Points that are numbered in this order keep it.
  const std::vector<Index>& order() const { return order_; }
  const std::vector<Node>& nodes() const { return nodes_; }

  const double* low(std::size_t node) const { return &boxes_[2 * node * dimensions_]; }
  const double* high(std::size_t node) const { return low(node) + dimensions_; }

 private:
  void split(Index node, const double* table);

  std::size_t dimensions_;
  std::vector<Index> order_;
  std::vector<Node> nodes_;
  std::vector<double> boxes_;
};

}  // namespace affinityprop
