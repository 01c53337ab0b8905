# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(onnxfold_examples C)

find_package(onnxfold 0.1 REQUIRED)

foreach(example custom_operator evaluate simplify)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE onnxfold::onnxfold)
endforeach()
