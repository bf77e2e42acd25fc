// Makes sure that output which did not arrive is a failure.
#pragma once

namespace ferry::cli {

/// If a standard stream is closed, the next file opened would take its number, and get what is meant for it.
/// This fills the place with a descriptor on which reading or writing fails.
void hold_closed_streams();

/// Fails if anything that the user's code printed was lost, or the file system reports a late error.
void finish_standard_output();

}  // namespace ferry::cli
