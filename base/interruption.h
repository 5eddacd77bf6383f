// Ctrl-C and SIGTERM. Whatever waits for another process looks here a few times a second.
#pragma once

namespace tunefork {

// From now on the first signal lets the run end with what it has, and a second ends it at once.
void catch_interruptions();

bool interrupted();

// Throws CannotJudge once a signal has come.
void stop_if_interrupted();

}  // namespace tunefork
