// One of each fault that scripts/check-kernels must find.
__global__ void dense_kernel(unsigned long long** cells) { *cells[1] = atomicAdd(cells[0], 1ULL); }

__global__ void search_kernel(int* values) {
  int own[4000];
  for (int i = 0; i < values[2]; ++i) own[values[i]] = i;
  values[0] = own[values[1]];
}

__global__ void fused_kernel(float* values) { values[0] = fmaf(values[0], values[1], values[2]); }

__global__ void approximate_kernel(float* values) { values[0] = __expf(values[0]); }

__global__ void census_kernel(double* values, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] *= values[0];
}
