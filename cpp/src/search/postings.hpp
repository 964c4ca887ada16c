#pragma once

#include "similarity/sparse_points.hpp"

namespace affinityprop {

/// For each feature, the points that have it, in falling order of `rest`. A pair's shared features
/// are met rarest first, so going through the heads of the lists alone finds every large overlap.
/// Overlaps are in single precision here, and in the table's scale.
class Postings {
 public:
  using Point = SparsePoints::Point;

  Postings(const SparsePoints::Table& table, Span<Point> points, Runtime& runtime);

  /// What an overlap is multiplied by here.
  double unit() const { return unit_; }

  /// How many postings it takes to reach `depth`.
  double cost(const Point& row, double depth) const;

  /// One row's overlaps with the points, summed so far that less than some depth is missing.
  class Sums {
   public:
    explicit Sums(const Postings& postings);

    void start(const Point& row);

    /// Once it stops admitting points to `touched()`, which is dearer, it must not start again.
    void deepen(double depth, bool admits);

    /// What any sum may lack, either way; 0 once every posting is in.
    double missing() const { return missing_; }
    std::size_t visited() const { return visited_; }

    /// The positions of the points that were admitted.
    Indices touched() const { return {touched_.data(), touched_count_}; }
    bool is_touched(Index position) const { return !is_blank(sums_[position]); }
    float& operator[](Index position) { return sums_[position]; }

    /// In double precision and unscaled: the same bits as in a block.
    double exact_overlap(const Point& other) const;

   private:
    /// No sum comes to -0, which so marks the points that have none.
    static constexpr float kBlank = -0.0f;
    static bool is_blank(float sum) {
      std::uint32_t bits;
      std::memcpy(&bits, &sum, sizeof bits);
      return bits == 0x80000000;
    }

    template <bool manhattan, bool admits>
    void add(std::size_t entry, float least_rest);

    const Postings& postings_;
    Span<SparsePoints::Entry> entries_;
    /// For each entry of the row, its next posting.
    std::vector<std::size_t> cursors_;
    std::vector<double> dense_row_;
    std::vector<float> sums_;
    std::vector<Index> touched_;
    std::size_t touched_count_ = 0, visited_ = 0;
    double missing_ = 0;
  };

 private:
  struct Posting {
    Index position;
    float rest, value;
  };

  /// A posting with less than this, met by an entry with `rest`, leads to less than `depth`.
  float least_rest(float rest, double depth) const;

  bool manhattan_;
  double scale_, unit_;
  std::size_t points_;
  Reservation memory_;
  std::vector<std::size_t> starts_;
  std::vector<Posting> postings_;
};

}  // namespace affinityprop
