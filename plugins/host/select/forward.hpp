// How an entry point of the select plugin hands over to the ledger's.
#pragma once

#include "host/select/gate.hpp"
#include "host/select/ledger.hpp"
#include "host/shared/wake.hpp"

namespace host = dovetail::host;

// The ledger's version of the entry point that this is used in.
#define LEDGER(name)                                                                         \
  [] {                                                                                       \
    static const auto entry = reinterpret_cast<decltype(&name)>(host::ledger_symbol(#name)); \
    return entry;                                                                            \
  }()

// An entry point that is the ledger's alone.
#define FORWARD(Result, name, parameters, arguments) \
  DOVETAIL_EXPORT Result name parameters { return LEDGER(name) arguments; }

// One that changes what is free.
#define FORWARD_AND_WAKE(name, parameters, arguments) \
  DOVETAIL_EXPORT int name parameters {               \
    host::wake_planner();                             \
    return LEDGER(name) arguments;                    \
  }
