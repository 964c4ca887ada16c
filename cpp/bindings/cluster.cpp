#include "bindings.hpp"

namespace affinityprop::bindings {
namespace {

/// Python's checked settings have the keywords of `cluster` as attributes.
ClusterOptions read_settings(const py::handle& settings) {
  const auto get = [&](const char* name, auto& target) {
    target = settings.attr(name).cast<std::decay_t<decltype(target)>>();
  };
  const auto is = [&](const char* name, const char* value) {
    return py::str(value).equal(py::object(settings.attr(name)));
  };
  const auto is_set = [&](const char* name) {
    return static_cast<bool>(py::bool_(settings.attr(name)));
  };
  ClusterOptions options;
  Options& messages = options.messages;
  if (!is("damping", "auto")) get("damping", messages.damping);
  messages.convergence = is("convergence", "auto")        ? Convergence::automatic
                         : is("convergence", "exemplars") ? Convergence::exemplars
                                                          : Convergence::criterion;
  messages.engine = is("engine", "auto")    ? Engine::automatic
                    : is("engine", "dense") ? Engine::dense
                                            : Engine::pruned;
  get("convergence_iter", messages.window);
  get("max_iter", messages.max_iterations);
  get("tol", messages.tolerance);
  messages.keep_messages = is_set("keep_messages");
  options.refine = is("refine", "medoid") ? Refine::medoid
                   : is("refine", "swap") ? Refine::swap
                                          : Refine::none;
  options.assign_by_criterion = is("assign", "criterion");
  options.certify = is_set("certify");
  get("n_clusters", options.n_clusters);
  get("preference_quantile", options.preference_quantile);
  get("sweeps", options.sweeps);
  return options;
}

template <class T>
auto array_setter(std::vector<T> ClusterOptions::* member) {
  return [member](ClusterOptions& self, const Array<T>& values) { self.*member = copy(values); };
}

void bind_options(py::module_& module) {
  py::class_<Progress>(module, "Progress")
      .def_readonly("iteration", &Progress::iteration)
      .def_readonly("n_exemplars", &Progress::n_exemplars)
      .def_readonly("n_changed", &Progress::n_changed)
      .def_readonly("damping", &Progress::damping)
      .def_readonly("stable", &Progress::stable)
      .def_readonly("window", &Progress::window);
  py::class_<ClusterOptions>(module, "Options")
      .def(py::init([](const py::handle& settings, std::uint64_t seed,
                       std::shared_ptr<Runtime> runtime,
                       std::function<bool(const Progress&)> on_iteration,
                       std::function<void(const char*)> on_phase) {
        ClusterOptions options = read_settings(settings);
        options.messages.seed = seed;
        options.messages.callback = std::move(on_iteration);
        options.runtime = std::move(runtime);
        options.on_phase = std::move(on_phase);
        return options;
      }))
      .def_property("preference", nullptr, array_setter(&ClusterOptions::preference))
      .def_property("weights", nullptr, array_setter(&ClusterOptions::weights))
      .def_property("candidates", nullptr, array_setter(&ClusterOptions::candidates))
      .def("constrain",
           [](ClusterOptions& self, const Array<Index>& fixed, std::optional<double> min_similarity,
              bool outliers, std::optional<Index> min_size, std::optional<Index> max_size,
              Index sites) {
             self.constraints = {copy(fixed), min_similarity, outliers, min_size, max_size, sites};
           })
      .def_readwrite("sample_size", &ClusterOptions::sample_size)
      .def_readwrite("sample_share", &ClusterOptions::sample_share);
}

/// NumPy's own type of index.
py::array_t<py::ssize_t> to_indices(const std::vector<Index>& values) {
  py::array_t<py::ssize_t> array(static_cast<py::ssize_t>(values.size()));
  std::copy(values.begin(), values.end(), array.mutable_data());
  return array;
}

py::dict to_fields(Clustering found) {
  using namespace py::literals;
  Run& run = found.run;
  return py::dict("labels"_a = to_indices(found.labels),
                  "exemplars"_a = to_indices(found.exemplars),
                  "net_similarity"_a = found.net_similarity,
                  "preference"_a = to_array(std::move(found.preference)),
                  "similarity"_a = to_array(std::move(found.similarity)),
                  "second_similarity"_a = to_array(std::move(found.second_similarity)),
                  "upper_bound"_a = found.upper_bound, "stopped"_a = found.stopped,
                  "_is_fewest"_a = found.is_fewest, "converged"_a = run.converged,
                  "oscillated"_a = run.oscillated, "history"_a = to_array(std::move(run.history)),
                  "evidence"_a = to_array(std::move(run.evidence)),
                  "self_responsibility"_a = to_array(std::move(run.self_responsibility)),
                  "responsibility"_a = to_array(std::move(run.responsibility)),
                  "availability"_a = to_array(std::move(run.availability)));
}

}  // namespace

void bind_cluster(py::module_& module) {
  bind_options(module);
  PYBIND11_NUMPY_DTYPE(Progress, iteration, n_exemplars, n_changed, damping, stable, window);
  module.attr("HISTORY") = py::dtype::of<Progress>();
  module.def("lowest_link", &lowest_link);
  module.def("cluster", [](const SimilarityPtr& source, const ClusterOptions& options) {
    return to_fields(without_gil([&] { return cluster(source, options); }));
  });
  module.def("cluster_path", [](const SimilarityPtr& source, const ClusterOptions& options,
                                const Array<double>& preferences) {
    py::list results;
    for (Clustering& found :
         without_gil([&] { return cluster_path(source, options, copy(preferences)); })) {
      results.append(to_fields(std::move(found)));
    }
    return results;
  });
}

}  // namespace affinityprop::bindings
