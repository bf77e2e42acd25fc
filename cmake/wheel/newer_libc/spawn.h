#pragma once

#include <dirent.h>
#include_next <spawn.h>
#include <stdlib.h>

extern "C" [[gnu::weak]] int glibc_addclosefrom(posix_spawn_file_actions_t*,
                                                int) asm("posix_spawn_file_actions_addclosefrom_np");

static inline int close_in_child_from(posix_spawn_file_actions_t* actions, int lowest) {
  if (glibc_addclosefrom != nullptr) return glibc_addclosefrom(actions, lowest);
  DIR* folder = opendir("/proc/thread-self/fd");
  if (folder == nullptr) return 0;
  // The child passes over one that has been closed since.
  while (const dirent* entry = readdir(folder)) {
    if (const int number = atoi(entry->d_name); number >= lowest)
      posix_spawn_file_actions_addclose(actions, number);
  }
  return closedir(folder);
}
#define posix_spawn_file_actions_addclosefrom_np close_in_child_from
