// How torch's C++ switches devices, and uses streams and events.
#pragma once

namespace tunefork::virtual_gpus {

// Every kernel has finished when it returns, so a device has one stream and nothing ever waits.
// An event holds the host's time at which it was recorded.
void register_device_guard();

}  // namespace tunefork::virtual_gpus
