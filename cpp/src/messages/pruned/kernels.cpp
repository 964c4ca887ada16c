#include <cstring>

#include "messages/pruned/identities.hpp"

namespace affinityprop {
namespace {

void open(const double* own_offers, const double* outside_offers, int size, int steps,
          MeanBest& mean_best, GroupOffers& offers) {
  const auto part = [size](const double* values, int at) {
    if (at + kDoubles <= size) return widen(values + at);
    return at < size ? widen_first(values + at, size - at) : Doubles{};
  };
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    TopTwo<Doubles> top = {part(own_offers, at), all(-kInf), all(double{kSelf})};
    if (outside_offers) top.consider(part(outside_offers, at), all(double{kOutside}));
    // Nothing beats a lane without a row.
    const auto is_row = lane_numbers() + at < size;
    store(offers.first.lane + at, where(is_row, top.first, all(kInf)));
    store(offers.second.lane + at, where(is_row, top.second, all(kInf)));
    store(offers.column.lane + at, top.column);
  }
  if (steps) mean_best.past[steps - 1] = mean_best.now;
}

void choose(GroupOffers& offers, int size, double damping, double sole_option_lead,
            Lanes& mean_best, double* rivals) {
  Lanes rival;
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    const Doubles first = part_of(offers.first, at), second = part_of(offers.second, at);
    store(mean_best.lane + at, damp(part_of(mean_best, at), first, damping));
    store(offers.lead.lane + at,
          (1 - damping) * (first - runner_up(first, second, sole_option_lead)));
    store(rival.lane + at, where(part_of(offers.column, at) == kSelf, second, first));
  }
  if (size == kGroupRows) return static_cast<void>(std::memcpy(rivals, &rival, sizeof rival));
  for (int lane = 0; lane < size; ++lane) rivals[lane] = rival.lane[lane];
}

inline Doubles unpacked(const Epoch& epoch, const double* packed, int step) {
  return widen(packed) + (epoch.rise[step] * widen(packed + kGroupRows) +
                          epoch.bend[step] * widen(packed + 2 * kGroupRows));
}

bool pack(const Epoch& epoch, const Lanes* mean_best, Lanes* packed) {
  constexpr int kMiddle = kEpoch / 2;
  return kAllLanes == lanes_where([&](int at) {
           const Doubles first = part_of(mean_best[0], at),
                         last = part_of(mean_best[kEpoch - 1], at);
           store(packed[0].lane + at, first);
           store(packed[1].lane + at, last - first);
           store(packed[2].lane + at,
                 (part_of(mean_best[kMiddle], at) - first) - epoch.rise[kMiddle] * (last - first));
           const Doubles rounding = 0x1p-49 * larger(larger(first, -first), larger(last, -last));
           unsigned fits = ~0u;
           for (int step = 1; step < kEpoch; ++step) {
             const Doubles error = unpacked(epoch, reinterpret_cast<double*>(packed) + at, step) -
                                   part_of(mean_best[step], at);
             fits &= at_most(error, rounding) & at_most(-rounding, error);
           }
           return fits;
         });
}

void replay_column(const Epoch& epoch, const double* mean_best, bool is_packed, std::int32_t column,
                   const Lanes& similarity, Tracked& entries) {
  const double* const surpluses = surpluses_of(epoch, column);
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    const Doubles bonus = part_of(entries.bonus, at);
    const auto mean_less_bonus = [&](int step) {
      return (is_packed ? unpacked(epoch, mean_best + at, step)
                        : widen(mean_best + step * kGroupRows + at)) -
             epoch.fade[step] * bonus;
    };
    store(entries.shortfall.lane + at,
          replay(part_of(entries.shortfall, at), part_of(similarity, at), epoch, mean_less_bonus,
                 [&](int step) { return all(surpluses[step]); }));
    store(entries.bonus.lane + at, epoch.last_fade * bonus);
  }
}

}  // namespace

const GroupKernels AFFINITYPROP_THIS_SET(group_kernels) = {open, choose, pack, replay_column};

}  // namespace affinityprop
