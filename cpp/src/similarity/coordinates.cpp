#include "affinityprop/coordinates.hpp"

#include "similarity/points.hpp"

namespace affinityprop {

std::vector<double> compared_rows(const Similarity& source) {
  const auto* const points = dynamic_cast<const Points*>(&source);
  require(points != nullptr, "only a source of dense points has coordinates");
  const std::size_t dimensions = points->dimensions();
  std::vector<double> rows(points->size() * dimensions);
  for (Index i = 0; i < points->size(); ++i) points->read(i, &rows[i * dimensions]);
  return rows;
}

}  // namespace affinityprop
