# Included at the top of llama.cpp's own CMake project, so that only what Tether calls is compiled.

include("${CMAKE_CURRENT_LIST_DIR}/amx.cmake")

# The bindings force this option on in the cache; a plain variable takes precedence over that.
set(LLAMA_BUILD_COMMON OFF)

# The arithmetic is in ggml, which keeps its full optimisation. libllama only loads models and lays out graphs.
if(NOT MSVC)
  cmake_language(DEFER CALL target_compile_options llama PRIVATE -O1)
endif()
