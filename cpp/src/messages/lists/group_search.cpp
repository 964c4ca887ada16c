#include "messages/lists/group_search.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kBall = 32;

}  // namespace

GroupSearch::Workspace::Workspace(const GroupSearch& search)
    : batch(search.screen_),
      coordinates(search.dimensions_),
      words(search.words_ * kWordLanes),
      is_known(search.problem_.size()) {
  for (std::vector<Index>& columns : found) columns.resize(search.problem_.candidates().size() + 1);
}

GroupSearch::GroupSearch(const Problem& problem)
    : problem_(problem),
      points_(dynamic_cast<const Points&>(problem.similarity())),
      screen_(points_.screen(problem.runtime())),
      dimensions_(points_.dimensions()),
      memory_(problem.runtime(), "its messages", kListAdvice),
      words_((dimensions_ + 1) / 2 + 1) {
  const double threads = problem.runtime().threads();
  memory_.add((sizeof(double) * dimensions_ + threads * kGroups * sizeof(Index)) * problem.size());
  table_.resize(problem.size() * dimensions_);
  for (Index i = 0; i < problem.size(); ++i) points_.read(i, &table_[i * dimensions_]);
  if (!points_.distance().manhattan()) pack_if_whole();

  Workspace space(*this);
  const Indices candidates = problem.candidates();
  for (std::size_t first = 0; first < candidates.size(); first += kBall) {
    const Indices ball = candidates.slice(first, kBall);
    const Index centre = centres_.emplace_back(ball[ball.size() / 2]);
    load(ListGroup(centre, centre + 1), space);
    separations(ball, space);
    double widest = 0;
    for (std::size_t j = 0; j < ball.size(); ++j)
      widest = std::max(widest, space.values[j].lane[0]);
    radii_.push_back(length(widest));
  }
}

void GroupSearch::pack_if_whole() {
  // Coordinates count from the first point's. Two are at most four such lengths apart.
  for (auto value = table_.begin(); value != table_.end();) {
    double length = 0;
    for (std::size_t axis = 0; axis < dimensions_; ++axis, ++value) {
      length += (*value - table_[axis]) * (*value - table_[axis]);
      if (*value != std::floor(*value) || 4 * length >= 0x1p31) return;
    }
  }
  whole_table_.resize(problem_.size() * words_);
  for (Index i = 0; i < problem_.size(); ++i) {
    std::int32_t* const words = &whole_table_[i * words_];
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
      const auto value = static_cast<std::int32_t>(table_[i * dimensions_ + axis] - table_[axis]);
      words[axis / 2] += axis % 2 ? value * 65536 : value & 0xffff;
      words[words_ - 1] += value * value;
    }
  }
  table_ = std::vector<double>();
}

double GroupSearch::length(double separation) const {
  const double widened = std::max(separation, 0.0) * (1 + Distance::kRounding);
  return points_.distance().manhattan() ? widened : std::sqrt(widened);
}

void GroupSearch::find(Span<Request> requests, Workspace& space, PageSet& pages) const {
  Index rows[Screen::kRows];
  float reach[Screen::kRows];
  std::fill_n(reach, Screen::kRows, -Screen::kFar);
  std::uint64_t sets[kGroups] = {};
  std::size_t count = 0;
  std::vector<Index> far = index_range(0, centres_.size());
  for (std::size_t g = 0; g < requests.size(); ++g) {
    Lanes lengths = same_lanes(-kInfinity);
    for (unsigned rest = requests[g].rows; rest; rest &= rest - 1, ++count) {
      const int lane = lowest_bit(rest);
      const Index i = rows[count] = requests[g].group->row(lane);
      const double floor = requests[g].floor->lane[lane];
      const double separation = points_.distance().reach({i, problem_.weights()[i], floor}, 0);
      reach[count] = screen_.scaled(separation, 1);
      sets[g] |= std::uint64_t{1} << count;
      lengths.lane[lane] = length(separation);
    }
    load(*requests[g].group, space);
    keep_far(lengths, far, space);
  }

  space.batch.load({rows, count});
  Index* ends[kGroups];
  for (std::size_t g = 0; g < kGroups; ++g) ends[g] = space.found[g].data();
  const Indices candidates = problem_.candidates();
  std::size_t first = 0;
  far.push_back(static_cast<Index>(centres_.size()));
  for (std::size_t ball : far) {
    for (; first < ball * kBall; first += Screen::kColumns) {
      const Bounds bounds = space.batch.bound(
          candidates.slice(first, std::min(Screen::kColumns, ball * kBall - first)));
      list_kernels().find_reached(bounds.lower, bounds.lanes, bounds.columns, bounds.count, reach,
                                  sets, static_cast<int>(requests.size()), ends);
    }
    first = (ball + 1) * kBall;
  }
  for (std::size_t g = 0; g < requests.size(); ++g) {
    std::vector<Index>& columns = *requests[g].columns;
    for (Index k : columns) space.is_known[k] = true;
    Index *const found = space.found[g].data(), *end = found;
    for (Index k : Indices(found, ends[g] - found)) {
      *end = k;
      end += !space.is_known[k];
    }
    for (Index k : columns) space.is_known[k] = false;
    columns.reserve(columns.size() + (end - found));
    columns.insert(columns.end(), found, end);
    for (Index k : Indices(found, end - found)) pages.add(k);
  }
}

void GroupSearch::keep_far(const Lanes& lengths, std::vector<Index>& far, Workspace& space) const {
  const bool manhattan = points_.distance().manhattan();
  std::size_t kept = 0;
  for (std::size_t first = 0; first < far.size(); first += kColumns) {
    const std::size_t count = std::min(kColumns, far.size() - first);
    Index centres[kColumns];
    for (std::size_t j = 0; j < count; ++j) centres[j] = centres_[far[first + j]];
    separations({centres, count}, space);
    for (std::size_t j = 0; j < count; ++j) {
      const double radius = radii_[far[kept] = far[first + j]];
      bool is_far = true;
      for (int lane = 0; lane < kGroupRows; ++lane) {
        const double limit = lengths.lane[lane] + radius;
        is_far &= space.values[j].lane[lane] > (manhattan ? limit : limit * std::abs(limit));
      }
      kept += is_far;
    }
  }
  far.resize(kept);
}

double GroupSearch::weight(Index row) const {
  const Distance& distance = points_.distance();
  return problem_.weights()[row] * (distance.linear() ? -distance.slope() : 1);
}

void GroupSearch::load(const ListGroup& group, Workspace& space) const {
  for (int lane = 0; lane < kGroupRows; ++lane) {
    if (!whole_table_.empty()) {
      const std::int32_t* const words = &whole_table_[group.row(lane) * words_];
      for (std::size_t w = 0; w < words_; ++w) space.words[w * kWordLanes + lane] = words[w];
      continue;
    }
    const double* const point = &table_[group.row(lane) * dimensions_];
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
      space.coordinates[axis].lane[lane] = point[axis];
    }
  }
}

void GroupSearch::separations(Indices columns, Workspace& space) const {
  if (!whole_table_.empty()) {
    return list_kernels().whole_separations(space.words.data(), whole_table_.data(),
                                            static_cast<Index>(words_), columns.data(),
                                            static_cast<Index>(columns.size()), space.values);
  }
  list_kernels().separations(space.coordinates.data(), table_.data(), points_.dimensions(),
                             points_.distance().manhattan(), columns.data(),
                             static_cast<Index>(columns.size()), space.values);
}

Values GroupSearch::values(Indices columns, Workspace& space) const {
  separations(columns, space);
  if (!points_.distance().linear()) {
    points_.distance().to_similarities(reinterpret_cast<double*>(space.values),
                                       columns.size() * kGroupRows);
  }
  return {columns.data(), space.values, static_cast<Index>(columns.size())};
}

}  // namespace affinityprop
