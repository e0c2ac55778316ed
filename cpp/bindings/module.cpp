#include <pybind11/pybind11.h>

namespace shallownet {

void register_engine(pybind11::module_& module);
void register_corpus(pybind11::module_& module);
void register_word2vec(pybind11::module_& module);
void register_walks(pybind11::module_& module);
void register_vectors(pybind11::module_& module);
void register_sparse(pybind11::module_& module);
void register_products(pybind11::module_& module);
void register_least_squares(pybind11::module_& module);
void register_rows(pybind11::module_& module);
void register_linear(pybind11::module_& module);
void register_clusters(pybind11::module_& module);
void register_codes(pybind11::module_& module);
void register_layers(pybind11::module_& module);
void register_recommenders(pybind11::module_& module);

}  // namespace shallownet

PYBIND11_MODULE(_core, module) {
  module.doc() = "The compiled kernels. Private: the public interface is the Python package.";
  shallownet::register_engine(module);
  shallownet::register_corpus(module);
  shallownet::register_word2vec(module);
  shallownet::register_walks(module);
  shallownet::register_vectors(module);
  shallownet::register_sparse(module);
  shallownet::register_products(module);
  shallownet::register_least_squares(module);
  shallownet::register_rows(module);
  shallownet::register_linear(module);
  shallownet::register_clusters(module);
  shallownet::register_codes(module);
  shallownet::register_layers(module);
  shallownet::register_recommenders(module);
}
