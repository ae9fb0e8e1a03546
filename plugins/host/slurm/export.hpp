#pragma once

// Everything is hidden unless it carries this mark: what the plugins call in libdovetail.so, and
// what Slurm looks up in a plugin. The version scripts in plugins/ hide whatever else slips
// through.
#define DOVETAIL_EXPORT __attribute__((visibility("default")))
