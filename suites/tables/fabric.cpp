#include "suites/table.h"

namespace tunefork::suites {

// Is it the machine or the library? Known numbers arrive as they were sent.
Suite fabric() {
  Scenarios collectives;
  Scenarios with_a_peer;
  Scenarios native;
  for (const Collective kind : {Collective::all_reduce, Collective::reduce_scatter, Collective::all_gather,
                                Collective::broadcast, Collective::all_to_all, Collective::send_receive}) {
    // In torch a rank cannot send to itself.
    (kind == Collective::send_receive ? with_a_peer : collectives)
        .push_back({name(kind), "collectives", {.task = Task::collect, .collective = kind}});
    native.push_back(
        {name(kind) + "@native", "collectives", {.task = Task::collect_natively, .collective = kind}});
  }
  const Layouts worlds{ddp(1), ddp(2), ddp(3), ddp(4)};
  return {"fabric",
          {cases({{"copies", "copies", {.task = Task::copy}}}, {"-"}, {full}, {split(2), split(4), split(8)}),
           cases(collectives, {"-"}, {full}, worlds),
           cases(with_a_peer, {"-"}, {full}, {ddp(2), ddp(3), ddp(4)}), cases(native, {"-"}, {full}, worlds)},
          {{"copies", "Tensors copied between GPUs arrive intact"},
           {"collectives", "GPUs exchange and sum tensors exactly"}}};
}

}  // namespace tunefork::suites
