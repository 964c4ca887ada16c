#include "engine/tile_layout.hpp"

namespace affinityprop {
namespace {

/// Widens every bound past the rounding of the terms that it stands for.
constexpr double kSlack = 1 + 1e-9;

double squared_distance(const Similarity::Coordinates& points, std::size_t a, std::size_t b) {
  double sum = 0;
  for (int axis = 0; axis < points.dimensions; ++axis) {
    const double difference =
        points.values[a * points.dimensions + axis] - points.values[b * points.dimensions + axis];
    sum += difference * difference;
  }
  return sum;
}

}  // namespace

bool TileLayout::suits(const Problem& problem) {
  const Similarity::Coordinates points = problem.similarity().coordinates();
  if (!points.values || points.dimensions > kMostTileDimensions) return false;
  // In a locality order, a point is nearly always closer to the next than to one far down the line.
  const std::size_t n = problem.size();
  std::size_t local = 0;
  for (std::size_t i = 0; i < n; ++i) {
    local += squared_distance(points, i, (i + 1) % n) < squared_distance(points, i, (i + 48) % n);
  }
  return local > 0.9 * n;
}

TileLayout::TileLayout(const Problem& problem, Neighbors& lists, const ColumnTerms& terms)
    : problem_(problem),
      lists_(lists),
      terms_(terms),
      points_(problem.similarity().coordinates()),
      outside_(problem.similarity().search(problem.candidates(), problem.runtime())) {}

/// Copies the rows' coordinates, and picks the middle one.
void TileLayout::place(Rows& rows) const {
  double least_radius = kInfinity;
  for (int lane = 0; lane < rows.size; ++lane) {
    const std::size_t i = rows.first_row + lane;
    for (int axis = 0; axis < points_.dimensions; ++axis) {
      rows.coordinates[axis].lane[lane] = points_.values[i * points_.dimensions + axis];
    }
    rows.coordinates[points_.dimensions].lane[lane] = -points_.slope * problem_.weights()[i];
    Lanes squares = {};
    for (int other = 0; other < rows.size; ++other) {
      squares.lane[other] = squared_distance(points_, i, rows.first_row + other);
    }
    const double radius = *std::max_element(squares.lane, squares.lane + kGroupRows);
    if (radius >= least_radius) continue;
    least_radius = radius;
    rows.middle = lane;
    rows.offset = squares;
  }
  for (double& offset : rows.offset.lane) offset = kSlack * std::sqrt(offset);
}

void TileLayout::start(Rows* first, Rows* last, Workspace& space) {
  space.requests.clear();
  for (Rows* rows = first; rows != last; ++rows) {
    place(*rows);
    const Index middle = rows->first_row + rows->middle;
    if (lists_[middle].threshold == kInfinity) space.requests.push_back({middle, kInfinity});
  }
  lists_.grow(space.requests);
  for (Rows* rows = first; rows != last; ++rows) adopt(*rows);
}

/// Beyond this distance from the middle, no row's similarity is above `scale * level + shift`.
double TileLayout::reach(const Rows& rows, const Lanes& levels, double scale, double shift) const {
  double farthest = 0;
  for (int lane = 0; lane < rows.size; ++lane) {
    const double level = scale * levels.lane[lane];
    const double similarity = (level + shift) - 0x1p-48 * (std::abs(level) + std::abs(shift));
    const double square = similarity / rows.coordinates[points_.dimensions].lane[lane];
    farthest = larger(farthest, std::sqrt(positive_part(square)) + rows.offset.lane[lane]);
  }
  return kSlack * farthest;
}

double TileLayout::closeness_at(const Rows& rows, double distance) const {
  return rows.coordinates[points_.dimensions].lane[rows.middle] * distance * distance;
}

void TileLayout::find_offers(Rows* first, Rows* last, Workspace& space) const {
  const GroupKernels& kernels = affinityprop::kernels().groups;
  space.queries.clear();
  for (Rows* rows = first; rows != last; ++rows) {
    GroupOffers& offers = space.offers[rows - first];
    rows->open(*space.input, offers);
    kernels.tile_offers(view(*rows), terms_, offers);

    // At distance x from the middle, a row at `offset` is at least x - offset away, and
    // (x - offset)^2 >= share * x^2 - offset^2 * share / (1 - share), which is tight at the reach.
    const Lanes& factors = rows->coordinates[points_.dimensions];
    const Index middle = rows->first_row + rows->middle;
    const double radius = *std::max_element(rows->offset.lane, rows->offset.lane + kGroupRows);
    const auto bound = [&] {
      const double distance = reach(*rows, offers.second, 1, -terms_.largest_availability);
      const double share = std::clamp(distance > 0 ? 1 - radius / distance : 0, 0.1, 0.999);
      const double lightest = *std::max_element(factors.lane, factors.lane + rows->size);
      double floor = kInfinity;
      for (int lane = 0; lane < rows->size; ++lane) {
        const double second = offers.second.lane[lane], offset = rows->offset.lane[lane];
        const double allowance = kSlack * lightest * offset * offset * share / (1 - share);
        floor = smaller(floor, second + allowance - 0x1p-48 * std::abs(second));
      }
      const double scale = share * lightest / factors.lane[rows->middle] / kSlack;
      return std::make_pair(scale, floor);
    };
    auto [scale, floor] = bound();
    kernels.tile_tail_offers(view(*rows), terms_, scale, floor, offers);
    if (terms_.largest_availability + scale * rows->threshold <= floor) continue;
    std::tie(scale, floor) = bound();
    if (terms_.largest_availability + scale * rows->threshold <= floor) continue;
    const double ceiling = scale * rows->threshold / kSlack;
    space.queries.push_back({middle, scale * problem_.weights()[middle], floor, ceiling});
  }
  if (space.queries.empty()) return;
  outside_->within(space.queries, [&](std::size_t position, Span<Hit> hits) {
    const std::size_t group = (space.queries[position].row - first->first_row) / kGroupRows;
    Rows& rows = first[group];
    space.columns.resize(hits.size());
    for (std::size_t j = 0; j < hits.size(); ++j) space.columns[j] = hits[j].column;
    kernels.tile_unlisted_offers(view(rows), terms_, space.columns.data(),
                                 static_cast<Index>(hits.size()), rows.middle, rows.threshold,
                                 space.offers[group]);
  });
}

void TileLayout::iterate(Rows* first, Rows* last, Workspace& space) {
  find_offers(first, last, space);
  for (Rows* rows = first; rows != last; ++rows) {
    GroupOffers& offers = space.offers[rows - first];
    rows->choose(*space.input, offers, *space.pages, *space.output, [&](int lane, Index slot) {
      const Index column = rows->columns[slot];
      const double square = squared_distance(points_, rows->first_row + lane, column);
      return Hit{column, rows->coordinates[points_.dimensions].lane[lane] * square};
    });

    const double needed = closeness_at(*rows, reach(*rows, rows->mean_best, 1 / terms_.gain, 0));
    if (rows->threshold > needed) {
      const Neighbors::Request request = {rows->first_row + rows->middle, needed};
      lists_.grow({&request, 1});
      adopt(*rows);
    }
    Index& active = rows->active;
    while (active < rows->length() && rows->closeness[active] >= needed) ++active;
    while (active > 0 && rows->closeness[active - 1] < needed) --active;
    for (; rows->paged < active; ++rows->paged) space.pages->add(rows->columns[rows->paged]);
    kernels().groups.tile_support(view(*rows), terms_, offers, space.scratch(*rows),
                                  space.support.data());
  }
}

/// Takes in the entries that were appended to the middle row's list.
void TileLayout::adopt(Rows& rows) const {
  const Index middle = rows.first_row + rows.middle, first = rows.length();
  const Neighbors::List& list = lists_[middle];
  const std::size_t own = problem_.preferences()[middle] > -kInfinity;
  resize_exactly(rows.shortfalls, own + list.columns.size());
  resize_exactly(rows.columns, rows.shortfalls.size(), middle);
  resize_exactly(rows.closeness, rows.shortfalls.size());
  std::copy(list.columns.begin(), list.columns.end(), rows.columns.begin() + own);
  std::copy(list.similarities.begin(), list.similarities.end(), rows.closeness.begin() + own);
  rows.threshold = list.threshold;
  for (Index slot = first; slot < rows.length(); ++slot) {
    const Index lane = rows.columns[slot] - rows.first_row;
    if (lane >= 0 && lane < kGroupRows) rows.shortfalls[slot].lane[lane] = kAbsent;
  }
  for (int lane = 0; lane < rows.size; ++lane) {
    rows.link_tracked(lane, first, rows.length(), [&](Index slot) { return rows.columns[slot]; });
  }
}

}  // namespace affinityprop
