cmake_minimum_required(VERSION 3.18)
project(game_server CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# Every proto's messages, and the stub of the one service that a game server calls.
set(root "${CMAKE_CURRENT_SOURCE_DIR}/../../protos")
set(out "${CMAKE_CURRENT_BINARY_DIR}")
file(GLOB protos CONFIGURE_DEPENDS "${root}/fleetledger/v1/*.proto")
foreach(proto ${protos})
  get_filename_component(name "${proto}" NAME_WE)
  list(APPEND stubs "${out}/fleetledger/v1/${name}.pb.cc")
endforeach()
list(APPEND stubs "${out}/fleetledger/v1/ledger.grpc.pb.cc")
add_custom_command(
  OUTPUT ${stubs}
  COMMAND protobuf::protoc -I "${root}" "--cpp_out=${out}" "--grpc_out=${out}"
          "--plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}" ${protos}
  DEPENDS ${protos}
  VERBATIM)

# The retry policy goes into the program as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS service_config.json)
file(READ service_config.json service_config)
file(CONFIGURE OUTPUT service_config.h
  CONTENT "constexpr char kServiceConfig[] = R\"json(@service_config@)json\";\n" @ONLY)

add_executable(game_server game_server.cc ${stubs})
target_include_directories(game_server SYSTEM PRIVATE "${out}")
target_link_libraries(game_server PRIVATE PkgConfig::GRPC protobuf::libprotobuf)
