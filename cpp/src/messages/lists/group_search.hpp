#pragma once

#include "messages/lists/list_group.hpp"
#include "similarity/screen.hpp"

namespace affinityprop {

/// Finds the candidates near any row of a group, and computes their values for all its rows.
class GroupSearch {
 public:
  /// A search takes so many groups, and `values` so many columns.
  static constexpr std::size_t kGroups = Screen::kRows / kGroupRows, kColumns = 128;

  /// What a thread needs.
  struct Workspace {
    explicit Workspace(const GroupSearch& search);

    Screen::Batch batch;
    /// The loaded group's, one for each axis.
    std::vector<Lanes> coordinates;
    std::vector<std::int32_t> words;
    Lanes values[kColumns + kGroupRows];
    std::vector<Index> found[kGroups];
    std::vector<std::uint8_t> is_known;
  };

  struct Request {
    const ListGroup* group;
    const Lanes* floor;
    /// A bit for each row to search for.
    unsigned rows;
    /// Gains every candidate above the floor of such a row that it lacks, and maybe a few more.
    std::vector<Index>* columns;
  };

  /// The problem's source must be of dense points.
  explicit GroupSearch(const Problem& problem);

  std::size_t dimensions() const { return dimensions_; }

  /// Adds the new columns to `pages`.
  void find(Span<Request> requests, Workspace& space, PageSet& pages) const;

  /// What a row's values are multiplied by to give its weighted similarities.
  double weight(Index row) const;
  void load(const ListGroup& group, Workspace& space) const;
  /// The loaded group's values for these columns.
  Values values(Indices columns, Workspace& space) const;

 private:
  void pack_if_whole();
  void separations(Indices columns, Workspace& space) const;
  /// Turns a separation into a length that obeys the triangle inequality.
  double length(double separation) const;
  /// Removes from `far` the balls that may hold a column within `lengths` of the loaded group.
  void keep_far(const Lanes& lengths, std::vector<Index>& far, Workspace& space) const;

  const Problem& problem_;
  const Points& points_;
  const Screen& screen_;
  std::size_t dimensions_;
  Reservation memory_;
  /// The coordinates, row-major.
  std::vector<double> table_;
  /// Takes its place where they are small whole numbers: the same distances in a quarter of the
  /// time.
  std::vector<std::int32_t> whole_table_;
  std::size_t words_;
  /// Every so many consecutive candidates lie in a ball around one of them.
  std::vector<Index> centres_;
  std::vector<double> radii_;
};

}  // namespace affinityprop
