#include "affinityprop/distributed.hpp"
#include "bindings.hpp"

namespace affinityprop::bindings {
namespace {

using Bytes = Array<std::uint8_t>;
using Bounds = std::function<std::vector<Index>()>;
/// Takes the shared message and each worker's own, and yields pairs of a worker and its reply.
using Exchange = std::function<py::iterator(py::array, py::list)>;

Team make_team(Bounds bounds, Exchange exchange) {
  return {std::move(bounds),
          [exchange = std::move(exchange)](Message shared, std::vector<Message> own,
                                           const Team::ReplySink& sink) {
            const py::gil_scoped_acquire held;
            py::list arrays;
            for (Message& message : own) arrays.append(to_array(std::move(message)));
            py::iterator replies = exchange(to_array(std::move(shared)), arrays);
            for (const py::handle item : replies) {
              const auto reply = item.cast<std::pair<std::size_t, Bytes>>();
              without_gil([&] { sink(reply.first, view(reply.second)); });
            }
          }};
}

/// The slab borrows the chunks, so none may be converted on the way in.
template <class T>
void bind_slab(py::class_<Worker>& worker) {
  using Chunks = std::vector<py::array_t<T, py::array::c_style>>;
  worker.def(py::init([](const Chunks& chunks, Index first_row, double distance_power,
                         std::shared_ptr<Runtime> runtime) {
               std::vector<MatrixView<T>> views;
               for (const auto& chunk : chunks) {
                 views.push_back({chunk.data(), chunk.shape(0), chunk.shape(1)});
               }
               return without_gil([&] {
                 return std::make_unique<Worker>(
                     from_slab(views, first_row, *runtime, distance_power), runtime);
               });
             }),
             py::arg("chunks").noconvert(), py::arg("first_row"), py::arg("distance_power"),
             py::arg("runtime").none(false), py::keep_alive<1, 2>());
}

}  // namespace

void bind_rows(py::module_& module) {
  py::class_<Worker> worker(module, "Worker");
  worker.def(py::init<SimilarityPtr, std::shared_ptr<Runtime>>(), py::keep_alive<1, 2>())
      .def("answer", [](Worker& self, const Bytes& shared, const Bytes& own) {
        using Reply = std::shared_ptr<const Message>;
        const Reply reply = without_gil([&] { return self.answer(view(shared), view(own)); });
        const py::capsule owner(new Reply(reply), [](void* p) { delete static_cast<Reply*>(p); });
        return Bytes(reply->size(), reply->data(), owner);
      });
  bind_slab<double>(worker);
  bind_slab<float>(worker);

  py::class_<Team>(module, "Team").def(py::init(&make_team));
  module.def("split_rows", &split_rows);
  module.def("from_team", &from_team, py::call_guard<py::gil_scoped_release>());
  module.def("propagate_on",
             [](ClusterOptions& options, Team team, int workers, Index rows, Deal deal) {
               options.propagator = propagator_on(std::move(team), workers, rows, std::move(deal));
             });
}

}  // namespace affinityprop::bindings
