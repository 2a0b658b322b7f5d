// Plays an H100's libcuda in a rehearsal. It is built against NVIDIA's cuda.h, so the names,
// arguments and constants that gpu_driver.py uses are held against the real ones. Resources come
// from the cuobjdump that STAND_IN_CUOBJDUMP names, and occupancy from NVIDIA's cuda_occupancy.h.
#include <cuda.h>
#include <cuda_occupancy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CUmod_st {
  char* path;
};

struct CUfunc_st {
  int registers = 0;
  int local_bytes = 0;
  int shared_bytes = 0;
  int max_dynamic_bytes = 48 * 1024;
};

namespace {

constexpr int kThreadsPerSm = 2048;
constexpr int kSharedBytesPerSm = 228 * 1024;
constexpr int kReservedBytes = 1024;

int BlocksPerSm(const CUfunc_st& function, int block_size, size_t dynamic_bytes) {
  cudaOccDeviceProp device;
  device.computeMajor = 9;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = kThreadsPerSm;
  device.regsPerBlock = 65536;
  device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.numSms = 132;
  device.sharedMemPerBlock = 48 * 1024;
  device.sharedMemPerMultiprocessor = kSharedBytesPerSm;
  device.reservedSharedMemPerBlock = kReservedBytes;
  device.sharedMemPerBlockOptin = kSharedBytesPerSm - kReservedBytes;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = function.registers;
  kernel.sharedSizeBytes = function.shared_bytes;
  kernel.numBlockBarriers = 1;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = function.max_dynamic_bytes;
  const cudaOccDeviceState state;
  cudaOccResult result;
  const cudaOccError status = cudaOccMaxActiveBlocksPerMultiprocessor(
      &result, &device, &kernel, &state, block_size, dynamic_bytes);
  return status == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}

}  // namespace

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice*, int) { return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      *value = kThreadsPerSm;
      return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      *value = kSharedBytesPerSm - kReservedBytes;
      return CUDA_SUCCESS;
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  *module = new CUmod_st{strdup(path)};
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  setenv("STAND_IN_FILE", module->path, 1);
  setenv("STAND_IN_NAME", name, 1);
  FILE* usage = popen(R"("$STAND_IN_CUOBJDUMP" -res-usage "$STAND_IN_FILE" |
                         grep -A 1 -x " Function $STAND_IN_NAME:")",
                      "r");
  if (usage == nullptr) return CUDA_ERROR_OPERATING_SYSTEM;
  CUfunc_st found;
  const int figures = fscanf(usage, " Function %*s REG:%d STACK:%d SHARED:%d", &found.registers,
                             &found.local_bytes, &found.shared_bytes);
  pclose(usage);
  if (figures != 3) return CUDA_ERROR_NOT_FOUND;
  // cuobjdump counts the reserve of a kernel that uses shared memory, and the driver does not.
  if (found.shared_bytes >= kReservedBytes) found.shared_bytes -= kReservedBytes;
  *function = new CUfunc_st(found);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      *value = 1024;
      while (BlocksPerSm(*function, *value, 0) == 0) *value -= 32;
      return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      *value = function->shared_bytes;
      return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      *value = function->local_bytes;
      return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      *value = function->registers;
      return CUDA_SUCCESS;
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
  function->max_dynamic_bytes = value;
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function,
                                                     int block_size, size_t dynamic_bytes) {
  *blocks = BlocksPerSm(*function, block_size, dynamic_bytes);
  return *blocks < 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}
