// GCC's _tile_loadconfig may declare that it reads 8 of its 64 bytes, as in GCC 12. The optimiser then drops the stores
// that fill the rest, and llama.cpp crashes at its first multiplication on a CPU with AMX.
#ifdef __AMX_INT8__
#include <immintrin.h>

#undef _tile_loadconfig
#define _tile_loadconfig(config) __asm__ volatile("ldtilecfg (%0)" : : "r"(config) : "memory")

// kernels.py looks for this symbol, and keeps a build without it away from AMX.
extern "C" __attribute__((visibility("default"))) void tether_amx_is_mended() {}
#endif
