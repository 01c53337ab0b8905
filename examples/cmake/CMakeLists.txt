# Makes a model static before it is deployed. Runs again only when the model, its external data or the flags change.
#
#     cmake -B build -DMODEL=/path/to/model.onnx -DDIMS="batch=1;seq=128" && cmake --build build

cmake_minimum_required(VERSION 3.20)
project(deploy_model NONE)

find_program(ONNXFOLD onnxfold REQUIRED)
set(MODEL "${CMAKE_CURRENT_SOURCE_DIR}/../t5_decoder.onnx" CACHE FILEPATH "The exported model")
set(DIMS "batch=1;seq=8;encoder_seq=16" CACHE STRING "Its dimensions")

set(result "${CMAKE_CURRENT_BINARY_DIR}/model.onnx")
add_custom_command(
    OUTPUT "${result}"
    COMMAND "${ONNXFOLD}" "${MODEL}" "${result}" --dim ${DIMS} --require-static --check --depfile "${result}.d" -q
    DEPENDS "${MODEL}"
    DEPFILE "${result}.d"
    COMMENT "Simplifying ${MODEL}"
    VERBATIM)
add_custom_target(model ALL DEPENDS "${result}")
