"""What the driver says about a compiled kernel. Nothing is launched."""

import ctypes
import os
from ctypes import byref, c_int, c_size_t, c_void_p
from enum import IntEnum


class Attribute(IntEnum):
    """CUfunction_attribute. HIP's hipFunction_attribute has the same values."""

    MAX_THREADS_PER_BLOCK = 0
    SHARED_SIZE_BYTES = 1
    LOCAL_SIZE_BYTES = 3
    NUM_REGS = 4
    MAX_DYNAMIC_SHARED_SIZE_BYTES = 8


class DeviceAttribute(IntEnum):
    """CUdevice_attribute."""

    MAX_THREADS_PER_MULTIPROCESSOR = 39
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97


class Driver:
    """The calls that CUDA and HIP share, but for the prefix of their names."""

    def __init__(self, library, prefix):
        self._library = ctypes.CDLL(str(library))
        self._prefix = prefix
        self._call("Init", 0)

    def _call(self, name, *arguments):
        status = getattr(self._library, self._prefix + name)(*arguments)
        assert status == 0, f"{self._prefix}{name} failed with error {status}"

    def _ask(self, kind, name, *arguments):
        """For a call whose first argument receives the answer."""
        answer = kind()
        self._call(name, byref(answer), *arguments)
        return answer

    def load(self, path, name):
        module = self._ask(c_void_p, "ModuleLoad", os.fsencode(path))
        return self._ask(c_void_p, "ModuleGetFunction", module, name.encode())

    def attribute(self, function, attribute):
        return self._ask(c_int, "FuncGetAttribute", attribute, function).value


class CudaDriver(Driver):
    def __init__(self, library):
        super().__init__(library, "cu")
        self._device = self._ask(c_int, "DeviceGet", 0)
        self._call("CtxSetCurrent", self._ask(c_void_p, "DevicePrimaryCtxRetain", self._device))

    def device_attribute(self, attribute):
        return self._ask(c_int, "DeviceGetAttribute", attribute, self._device).value

    def blocks_per_sm(self, function, block_size, dynamic_bytes):
        """0 if the kernel cannot be launched so."""
        limit = self.device_attribute(DeviceAttribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
        room = limit - self.attribute(function, Attribute.SHARED_SIZE_BYTES)
        if dynamic_bytes > room:
            return 0
        if block_size > self.attribute(function, Attribute.MAX_THREADS_PER_BLOCK):
            return 0
        # A kernel gets more than 48 KiB only if it asks.
        self._call("FuncSetAttribute", function, Attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, room)
        call = "OccupancyMaxActiveBlocksPerMultiprocessor"
        return self._ask(c_int, call, function, block_size, c_size_t(dynamic_bytes)).value
