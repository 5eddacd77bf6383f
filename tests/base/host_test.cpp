// The limits of cgroups, in a made-up /proc and /sys.
#include "base/host.h"

#include <gtest/gtest.h>

#include "base/places.h"

namespace tunefork {
namespace {

class Cgroups : public testing::Test {
 protected:
  Cgroups() { put("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 100 kB\n"); }
  void put(const std::string& name, const std::string& text) const { write_file(root.path() / name, text); }
  double memory() const { return available_memory(root.path()); }

  ScratchFolder root;
};

TEST_F(Cgroups, OfVersion2LimitAJobFromAnyLevel) {
  put("proc/self/mountinfo", "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n");
  put("proc/self/cgroup", "0::/slurm/job_7/step_0\n");
  put("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
  put("sys/fs/cgroup/slurm/job_7/step_0/cpu.max", "max 100000\n");
  put("sys/fs/cgroup/slurm/job_8/memory.max", "1\n");
  EXPECT_EQ(memory(), 102400);
  EXPECT_EQ(cores(root.path()), cores(root.path() / "without-cgroups"));

  put("sys/fs/cgroup/slurm/job_7/memory.max", "8000\n");
  put("sys/fs/cgroup/slurm/job_7/memory.current", "5000\n");
  put("sys/fs/cgroup/slurm/job_7/memory.stat", "anon 3000\nfile 2000\ninactive_file 1200\nactive_file 300\n");
  put("sys/fs/cgroup/slurm/cpu.max", "50000 100000\n");
  EXPECT_EQ(memory(), 4500);
  EXPECT_EQ(cores(root.path()), 1);

  put("sys/fs/cgroup/slurm/memory.high", "20000\n");
  put("sys/fs/cgroup/slurm/memory.current", "19000\n");
  EXPECT_EQ(memory(), 1000);
  put("sys/fs/cgroup/slurm/memory.current", "21000\n");
  EXPECT_EQ(memory(), 0);
}

TEST_F(Cgroups, OfVersion1AreFoundBelowWhatAContainerMounts) {
  put("proc/self/mountinfo",
      "37 36 0:33 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro master:1 - cgroup cgroup rw,cpu,cpuacct\n"
      "38 36 0:34 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
      "40 36 0:36 /docker/ab /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
  put("proc/self/cgroup",
      "5:cpuset:/docker/ab\n4:memory:/docker/ab/ci\n3:cpu,cpuacct:/docker/ab/other\n0::/\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  put("sys/fs/cgroup/cpu,cpuacct/other/cpu.cfs_quota_us", "100000\n");
  put("sys/fs/cgroup/cpu,cpuacct/other/cpu.cfs_period_us", "100000\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("sys/fs/cgroup/memory/ci/memory.limit_in_bytes", "6000\n");
  put("sys/fs/cgroup/memory/ci/memory.usage_in_bytes", "4000\n");
  put("sys/fs/cgroup/memory/ci/memory.stat", "inactive_file 7\ntotal_inactive_file 1000\n");
  EXPECT_EQ(cores(root.path()), 1);
  EXPECT_EQ(memory(), 3000);
  put("sys/fs/cgroup/memory/memory.stat", "hierarchical_memory_limit 2500\n");
  EXPECT_EQ(memory(), 2500);
}

}  // namespace
}  // namespace tunefork
