cmake_minimum_required(VERSION 3.20)
project(shallownet LANGUAGES CXX)

option(SHALLOWNET_OPENMP "Use OpenMP where the compiler has it; otherwise std::thread" ON)
option(SHALLOWNET_WERROR "Treat compiler warnings as errors" OFF)
option(SHALLOWNET_EMULATE_AVX512 "For tests: run the 16-lane kernels on AVX2 instructions" OFF)
set(SHALLOWNET_SANITIZE OFF CACHE STRING "For tests: OFF, ALL, or SHORT, which builds faster")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimization could move code between instruction sets.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

include_directories(cpp)
add_compile_options(-Wall -Wextra -fno-math-errno -ffp-contract=fast -Wno-psabi)
if(SHALLOWNET_WERROR)
  add_compile_options(-Werror)
endif()
if(SHALLOWNET_EMULATE_AVX512)
  add_compile_definitions(SHALLOWNET_EMULATE_AVX512)
endif()
set(sanitizers -O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
if(SHALLOWNET_SANITIZE)
  add_link_options(-fsanitize=address,undefined)
  set(CMAKE_CXX_FLAGS_RELEASE "")
endif()
if(SHALLOWNET_SANITIZE STREQUAL "ALL")
  add_compile_options(${sanitizers} -g1)
endif()

pybind11_add_module(_core
  cpp/bindings/clusters.cpp
  cpp/bindings/codes.cpp
  cpp/bindings/corpus.cpp
  cpp/bindings/engine.cpp
  cpp/bindings/layers.cpp
  cpp/bindings/least_squares.cpp
  cpp/bindings/linear.cpp
  cpp/bindings/module.cpp
  cpp/bindings/products.cpp
  cpp/bindings/recommenders.cpp
  cpp/bindings/rows.cpp
  cpp/bindings/sparse.cpp
  cpp/bindings/vectors.cpp
  cpp/bindings/walks.cpp
  cpp/bindings/word2vec.cpp
  cpp/core/alias.cpp
  cpp/core/dispatch.cpp
  cpp/core/parallel.cpp
  cpp/core/sparse.cpp
  cpp/core/table.cpp
  cpp/graphs/walks.cpp
  cpp/text/cooccurrence.cpp
  cpp/text/corpus_builder.cpp
  cpp/text/dictionary.cpp
  cpp/text/python_tokens.cpp
  cpp/text/tokenizer.cpp
  cpp/text/vector_lines.cpp
)
target_link_libraries(_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(SHALLOWNET_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(_core PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

# Two source files hold all the hot code, and are compiled once for each instruction set.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  list(APPEND instruction_sets avx2 avx512)
  target_compile_definitions(_core PRIVATE SHALLOWNET_WIDE_KERNELS)
endif()
foreach(isa IN LISTS instruction_sets)
  string(TOUPPER ${isa} upper_isa)
  add_library(kernels_${isa} OBJECT cpp/kernels/dense.cpp cpp/kernels/kernels.cpp)
  target_compile_definitions(kernels_${isa} PRIVATE SN_ISA=${isa} SN_ISA_${upper_isa})
  target_link_libraries(_core PRIVATE kernels_${isa})
endforeach()

# The parsers and the sorts get both checks, and the widest kernels that of addresses.
if(SHALLOWNET_SANITIZE STREQUAL "SHORT")
  get_target_property(checked _core SOURCES)
  list(FILTER checked EXCLUDE REGEX "bindings/")
  set_source_files_properties(${checked} PROPERTIES COMPILE_OPTIONS "${sanitizers}")
  list(GET instruction_sets -1 widest)
  target_compile_options(kernels_${widest} PRIVATE -O1 -fsanitize=address)
endif()

install(TARGETS _core DESTINATION shallownet)
