// Stands in for NVIDIA's libcuda and libnvidia-ml, and says that the machine has no GPU.
// The loader knows a library by its SONAME, so once this is loaded under theirs, nothing can open the real ones.

enum { cuda_error_no_device = 100, nvml_error_driver_not_loaded = 9 };

int cuInit(unsigned flags) { return cuda_error_no_device; }
int nvmlInit(void) { return nvml_error_driver_not_loaded; }
int nvmlInit_v2(void) { return nvml_error_driver_not_loaded; }
int nvmlInitWithFlags(unsigned flags) { return nvml_error_driver_not_loaded; }
