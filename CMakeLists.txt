cmake_minimum_required(VERSION 3.20)
project(densegt_ros)

# An active virtual environment's Python is the one with the dependencies, and the nodes are tied to it.
if(DEFINED ENV{VIRTUAL_ENV} AND NOT DEFINED Python3_EXECUTABLE)
  set(Python3_EXECUTABLE "$ENV{VIRTUAL_ENV}/bin/python3")
endif()

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs sensor_msgs std_msgs)
# CMake refuses to export NumPy's headers from a .venv inside this folder, and no other package needs them from here.
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
endif()

# ament_python_install_package would clash with the generated package of the same name, so the folder is laid over it.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_dir} PATTERN "__pycache__" EXCLUDE)

foreach(node labeler player recorder wireframe)
  configure_file(scripts/node.in nodes/${node} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/nodes/${node} DESTINATION lib/${PROJECT_NAME})
endforeach()

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
