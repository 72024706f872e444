// bcryptprimitives.dll, which Wine 8 lacks and polars needs for its random numbers.
#include <windows.h>

extern "C" BOOLEAN WINAPI SystemFunction036(void* bytes, ULONG count);

extern "C" __declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* bytes, SIZE_T count) {
  return SystemFunction036(bytes, static_cast<ULONG>(count));
}
