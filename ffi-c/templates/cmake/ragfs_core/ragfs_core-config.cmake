# Gives the targets ragfs::core, which is shared, and ragfs::core_static.

if(TARGET ragfs::core)
  return()
endif()

# The real path, as /lib may be a link to /usr/lib.
get_filename_component(_ragfs_lib "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)
get_filename_component(_ragfs_prefix "${_ragfs_lib}" DIRECTORY)
separate_arguments(_ragfs_libs UNIX_COMMAND "@LIBS@")

add_library(ragfs::core SHARED IMPORTED)
set_target_properties(ragfs::core PROPERTIES
  IMPORTED_LOCATION "${_ragfs_lib}/@SONAME@"
  IMPORTED_SONAME "@SONAME@")

add_library(ragfs::core_static STATIC IMPORTED)
set_target_properties(ragfs::core_static PROPERTIES
  IMPORTED_LOCATION "${_ragfs_lib}/libragfs_core.a"
  INTERFACE_LINK_LIBRARIES "${_ragfs_libs}")

set_target_properties(ragfs::core ragfs::core_static PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_ragfs_prefix}/include"
  INTERFACE_COMPILE_OPTIONS "@CFLAGS@")

unset(_ragfs_lib)
unset(_ragfs_libs)
unset(_ragfs_prefix)
