# Compile llama.cpp's AMX kernels with amx.h, which says why.
set(TETHER_AMX_HEADER "${CMAKE_CURRENT_LIST_DIR}/amx.h")
if(NOT MSVC)
  cmake_language(DEFER CALL set_source_files_properties ggml/src/ggml-cpu/amx/mmq.cpp
    DIRECTORY ggml/src
    PROPERTIES COMPILE_OPTIONS "-include;${TETHER_AMX_HEADER}")
endif()
