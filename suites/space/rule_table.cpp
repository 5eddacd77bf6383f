#include "suites/space/rule_table.h"

namespace tunefork::space {
namespace {

using Ids = const std::string&;

WrittenRule needs(Ids these, Ids one_of, Ids why) { return {{these}, one_of, why}; }
WrittenRule clash(const std::vector<std::string>& together, Ids why) { return {together, "", why}; }

// Each ends with a space, so that they can be added up.
const std::string low_rank = "method=lora method=qlora method=dora ";
const std::string virtual_tokens = "method=prompt method=prefix ";
const std::string fsdp = "strategy=fsdp1 strategy=fsdp2 ";
const std::string zero = "strategy=zero1 strategy=zero2 strategy=zero3 ";
const std::string deepspeed = "strategy=zero0 " + zero;
const std::string launched = "strategy=ddp " + fsdp + deepspeed;
const std::string adam = "optimizer=adamw optimizer=adamw-fused optimizer=adamw-8bit ";
const std::string lossy = "optimizer=adamw-8bit optimizer=muon ";
const std::string newer_schedules =
    "schedule=cosine-with-min-lr schedule=warmup-stable-decay schedule=polynomial schedule=inverse-sqrt ";
const std::string plain_loop = "driver=accelerate ";
const std::string trl = "driver=trl ";
const std::string tied_models =
    "model=qwen3-4b model=falcon-7b model=granite-20b model=gpt2 model=gemma-2-27b "
    "model=gemma-3-27b model=qwen3.5-4b ";
const std::string tied = "tied " + tied_models;
const std::string learned_positions = "model=granite-20b model=gpt2 model=bert-base ";
const std::string biased_attention = "model=qwen2.5-14b model=gpt-oss-20b " + learned_positions;
const std::string encoder = "model=bert-base ";
const std::string windows = "model=mistral-7b model=gemma-2-27b model=gemma-3-27b model=gpt-oss-20b ";
const std::string separate_experts = "model=mixtral-8x7b model=qwen3-30b-a3b ";
const std::string experts = "model=gpt-oss-20b " + separate_experts;
const std::string delta_net = "model=qwen3.5-4b ";
const std::string whole_text = "dataset=text dataset=whole-chat dataset=formatted ";
const std::string changed_weights = "adapter-start=pissa adapter-start=olora ";
const std::string new_starts = "adapter-start=gaussian adapter-start=orthogonal " + changed_weights;

// clang-format off
std::vector<WrittenRule> of_models_and_rows() {
  return {
    needs(encoder, "head", "an encoder predicts no next token"),
    clash({encoder, "padding tied cache added-tokens " + virtual_tokens}, "it is not defined for an encoder's classifier"),
    needs("classes", "head", "only a classifier has classes"),
    needs("classes=1", "head=regression", "only a regression has one output"),
    clash({"head", "labels packing edge-case=packed load-balancing tied no-tied method=prefix"}, "it is for a model that predicts tokens"),
    clash({"head", "added-tokens adapted-tables saved-tables trainable-tokens"}, "the reference has a classifier's tables only as they are pretrained"),
    clash({"label-smoothing", "head=multi-label head=regression"}, "smoothing is for cross-entropy"),
    clash({"label-smoothing", "load-balancing"}, "with smoothing, Trainer computes the loss itself"),
    needs("load-balancing", experts, "it needs a router"),
    clash({"load-balancing", virtual_tokens + "packing edge-case=packed"}, "the reference has no load-balancing loss for such rows"),
    clash({"load-balancing", "accumulation strategy", "ragged labels rows"}, "it is a mean over micro-batches, which the reference has only where they are equal"),
    clash({separate_experts, "all-linear method=qlora"}, "releases differ in whether experts are linear layers"),
    clash({experts, "optimizer=adafactor", "method=full"}, "its update depends on whether a release stores two matrices as one"),
    clash({"model=mistral-7b model=gemma-3-27b model=gpt-oss-20b", "head", "method=prompt"}, "peft then reads a position of padding, whose window may hold no token"),
    clash({"model=gpt-oss-20b", "method=full", deepspeed, "deepspeed-optimizer first-layer-rate " + plain_loop}, "in one flat buffer with the tiny model's odd biases, its experts are not aligned as their kernel needs"),
    clash({experts, "precision"}, "rounding can send a token to another expert"),
    clash({"method=dora", "adapted-tables", "precision"}, "such embeddings make attention so sharp that it magnifies rounding"),
    clash({"lora-dropout", "method=dora"}, "peft also drops inputs of the pretrained weight, of which DoRA's paper says nothing"),
    clash({"head=regression", "precision adapter-start=pissa"}, "a prediction near its target magnifies rounding without bound"),
    clash({"tied", tied_models}, "the model is tied anyway"),
    needs("no-tied", tied_models, "the model is untied anyway"),
    needs("initialised-again", "added-tokens", "it follows a resize"),
    needs("added-tokens", "method=full", "the new rows would be frozen at random values"),
    clash({"added-tokens", trl + "watch=final-weights zero-init load-on-first-rank"}, "the new rows are the library's to choose, and must be seen whole"),
    clash({"edge-case=packed", "ragged padding pad-to labels packing " + virtual_tokens}, "rows that come packed are equally long, and have no mask"),
    clash({"labels=all", "padding=left"}, "the padding would predict a row's first label"),
    clash({"method=prompt", "model=gemma-2-27b"}, "releases differ in whether a prompt is scaled as Gemma's embeddings are"),
    clash({"dropout lora-dropout", "strategy=data-parallel"}, "the replicas are threads, whose draws cannot be told apart"),
    clash({"attention=sdpa", "model=gemma-2-27b"}, "SDPA cannot cap its scores"),
    clash({"attention=sdpa", "model=gpt-oss-20b"}, "SDPA has no sinks"),
    clash({"adapter-start=from-text", "model=gemma-3-27b"}, "the reference takes the text's embeddings without Gemma's scale"),
    clash({"method=prefix", delta_net}, "linear attention has no keys and values to put a prefix before"),
    clash({trl, "packing=flattened packing=packed packing=split", delta_net}, "transformers refuses it without kernels that need a real GPU"),
    clash({"longest-row", "pad-to"}, "the rows are longer than that"),
    clash({"edge-case=pad-inside", "pad-token"}, "that is another edge case"),
    clash({"labels=one-row-empty", "batch=1"}, "a micro-batch without labels has no mean"),
    clash({"labels=one-row-empty", "rows"}, "a micro-batch without labels has no mean"),
    clash({"layers=1", "strategy=split last-layer-only exclude-module first-layer-rate"}, "it needs a second layer"),
    clash({"layers", "strategy=split"}, "a device map sets the number of layers"),
    clash({"method=prefix", windows}, "no paper says how a sliding window meets a prefix"),
  };
}

std::vector<WrittenRule> of_batches() {
  return {
    needs("average-tokens no-average-tokens split-batches no-even-batches dispatch no-dispatch", launched, "it is about several ranks"),
    clash({"no-average-tokens", "ragged labels rows"}, "each rank then takes its own mean, as asked"),
    needs("split-batches", "batch=2 batch=3", "a batch of one row cannot be split"),
    clash({"split-batches", "batch=2", "devices=3"}, "the batch must divide among the ranks"),
    clash({"split-batches", "batch=3", "devices=2"}, "the batch must divide among the ranks"),
    clash({"no-even-batches", "rows"}, "ranks with unequally many batches wait for each other, as accelerate warns"),
    clash({"rows", "strategy=data-parallel"}, "torch gives the replicas of a short batch unequal parts"),
    clash({"group-by-length", "iterable " + plain_loop}, "it chooses Trainer's sampler"),
    clash({"max-steps", "epochs"}, "max_steps overrides the epochs"),
    clash({"steps=1", "follow-up=resume schedule warm-up overflow"}, "it needs a second step"),
    {{"schedule=polynomial", "warm-up"}, "steps=3 epochs max-steps", "it needs a step after the warm-up"},
    needs("save-step=3", "epochs", "it needs a second epoch"),
    clash({"save-step=3", "steps=1"}, "it needs a third step"),
    needs("resume-devices", "follow-up=resume", "it is about resuming"),
    needs("resume-devices", "strategy=ddp", "other strategies store their ranks' shards"),
    clash({"resume-devices", "rows iterable split-batches dispatch dropout lora-dropout load-balancing no-average-tokens " + plain_loop + trl}, "another number of ranks would get other rows or masks"),
  };
}

std::vector<WrittenRule> of_adapters() {
  return {
    needs("rank alpha rank-stabilised all-linear adapted-tables saved-tables trainable-tokens regex-targets exclude-module "
          "last-layer-only rank-pattern alpha-pattern bias lora-bias lora-dropout adapter-start=random " + new_starts, low_rank, "it is a setting of LoRA"),
    needs("adapter-start", "method", "only an adapter has a start"),
    needs("virtual-tokens", virtual_tokens, "it is a setting of prompt and prefix tuning"),
    needs("adapter-start=from-text", "method=prompt", "only a prompt starts from a text"),
    clash({"adapter-start=from-text", "virtual-tokens " + trl}, "the text would be empty, or of another tokenizer"),
    clash({"adapter-start", "watch=final-weights"}, "the library's first values must be seen"),
    needs("prepare-for-kbit", "method=qlora", "it prepares a quantised model"),
    clash({"all-linear", "regex-targets adapted-tables last-layer-only"}, "peft takes either \"all-linear\" or names"),
    clash({"last-layer-only", "regex-targets adapted-tables exclude-module first-layer-rate"}, "it selects among the names of layers' modules"),
    clash({"exclude-module", "first-layer-rate"}, "the first layer may be left with nothing to train"),
    needs("bias lora-bias", biased_attention, "the adapted layers have no biases"),
    clash({"bias=all", "model=gpt-oss-20b"}, "no document says whether its experts' biases are among them"),
    clash({"lora-bias", "all-linear", "follow-up=merge", "model=qwen2.5-14b"}, "peft refuses to merge a bias into a layer without one"),
    clash({"lora-bias", "method=dora adapted-tables " + new_starts}, "peft refuses a bias there"),
    clash({new_starts, "adapted-tables method=qlora"}, "peft has these starts only for unquantised linear layers"),
    clash({changed_weights, "method=dora"}, "no paper says how long DoRA's rows start then"),
    clash({"adapted-tables", "saved-tables trainable-tokens"}, "a table trains in one way"),
    clash({"saved-tables", "trainable-tokens"}, "a table trains in one way"),
    needs("ensure-tying", "saved-tables", "the reference ties only tables that train whole"),
    needs("ensure-tying", tied, "there is no tie to keep"),
    clash({"ensure-tying", "no-tied"}, "there is no tie to keep"),
    clash({"first-layer-rate", virtual_tokens}, "nothing in the layers trains"),
    clash({virtual_tokens, "packing"}, "only the first document would get the virtual tokens"),
    needs("follow-up=merge", "method=lora method=dora", "only LoRA over unquantised weights merges without loss"),
    clash({"method=qlora", "precision offload strategy=split strategy=data-parallel " + fsdp + deepspeed}, "bitsandbytes needs real GPUs for that"),
    clash({"method=qlora", "follow-up=reload evaluation-step"}, "outside training, bitsandbytes computes in bf16 on a CPU"),
    clash({"method=qlora", "model=gpt2"}, "bitsandbytes quantises its layers transposed, and the reference does not"),
    clash({"method=qlora", trl}, "SFTTrainer then keeps the adapter in bf16"),
  };
}

std::vector<WrittenRule> of_optimizers_and_strategies() {
  return {
    needs("beta1 beta2 epsilon", adam, "it is a setting of AdamW"),
    clash({"optimizer=adafactor", fsdp + deepspeed}, "its update needs whole matrices"),
    clash({"optimizer=muon", fsdp + deepspeed}, "its update needs whole matrices"),
    clash({"optimizer=muon", experts, "method=full"}, "its update depends on whether a release stores two matrices as one"),
    clash({"optimizer=muon", trl, "method"}, "TRL adds the adapter after the optimizer is built"),
    clash({"optimizer=muon", "first-layer-rate"}, "it has parameter groups of its own"),
    clash({lossy, "precision"}, "two kinds of rounding would add up, for which no tolerance was measured"),
    needs("autocast-too", "precision=bf16", "it is over bf16 weights"),
    needs("overflow", "precision=fp16-autocast", "only fp16 scales its loss"),
    clash({"overflow", deepspeed + "follow-up=resume"}, "the loss scale is set through accelerate's scaler, as training begins"),
    clash({"watch=final-weights", "precision dropout lora-dropout follow-up=resume method=qlora objective " + lossy + experts}, "a run that is not watched must be replayed exactly"),
    clash({"watch=logs", "precision"}, "logs are judged to four digits"),
    clash({"watch=logs", "clip", "strategy=zero0"}, "without ZeRO, DeepSpeed logs no norm"),
    needs("devices", "strategy", "one device has no others"),
    needs("device-map", "strategy=split", "it spreads one process over devices"),
    needs("shard wrap load-on-first-rank sharded-checkpoint", fsdp, "it is a setting of FSDP"),
    needs("fsdp-checkpointing", fsdp, "it is a setting of FSDP"),
    needs("fsdp-checkpointing", "checkpointing=by-default", "it is a way of checkpointing, and of one kind"),
    clash({"fsdp-checkpointing", "exclude-module last-layer-only"}, "a layer before all that trains needs no recomputing"),
    clash({"strategy=zero0", "precision=fp16-autocast", "weight-decay"}, "DeepSpeed decays only its own copy before training, so the gradient's weights are unknown"),
    clash({"strategy=fsdp1", "precision=bf16", "bias adapted-tables=embedding adapted-tables=both"}, "FSDP1 cannot show the bf16 gradients of a unit that is partly frozen"),
    clash({"fsdp-checkpointing", "wrap"}, "it recomputes the units of FSDP, which are then no layers"),
    clash({"fsdp-checkpointing", plain_loop}, "it needs the cache off, and a plain loop leaves that on"),
    needs("no-original-parameters by-launcher", "strategy=fsdp1", "it is a setting of FSDP1"),
    {{"offload", "strategy=fsdp1"}, "watch=final-weights", "FSDP1 cannot show gradients that it has offloaded"},
    needs("no-original-parameters", "watch=final-weights", "FSDP1 shows the gradients only of original parameters"),
    needs("sharded-checkpoint", "follow-up=resume save-step", "it is about checkpoints"),
    clash({"sharded-checkpoint", "follow-up=reload follow-up=merge"}, "save_model then writes no whole model"),
    clash({"wrap=whole-model", "shard"}, "FSDP keeps the outermost unit gathered anyway"),
    needs("offload", fsdp + zero, "it is a setting of FSDP and ZeRO"),
    needs("no-auto-values bucket deepspeed-optimizer deepspeed-schedule fp32-accumulation", deepspeed, "it is a setting of DeepSpeed"),
    needs("zero-init no-gather-to-save", "strategy=zero3", "it is a setting of ZeRO 3"),
    needs("no-gather-to-save", "follow-up=reload follow-up=merge", "it is about saving"),
    clash({"no-gather-to-save", plain_loop}, "accelerate refuses to gather the weights then"),
    needs("fp32-accumulation", zero, "DeepSpeed refuses it without ZeRO"),
    clash({"no-auto-values", "packing=packed"}, "the stated batch sizes count rows, not packs"),
    clash({"no-original-parameters", "adapted-tables=embedding adapted-tables=both trainable-tokens bias"}, "FSDP1 refuses a flat parameter that is partly frozen"),
    {{"wrap", "strategy=fsdp1", "method"}, plain_loop, "Trainer wraps an adapter's model by peft's own policy"},
    needs("no-gather-to-save", low_rank, "the whole model is then saved only in shards"),
    clash({"no-auto-values", "split-batches"}, "the stated batch sizes are for each rank"),
    needs("deepspeed-optimizer", "optimizer=adamw", "DeepSpeed's is AdamW"),
    clash({"deepspeed-optimizer", "first-layer-rate"}, "only one of them can build the optimizer"),
    clash({"deepspeed-schedule", "schedule=cosine " + newer_schedules}, "DeepSpeed lacks it, or takes other settings for it"),
    clash({"deepspeed-schedule", "first-layer-rate", "schedule"}, "only WarmupLR takes its rates from the groups"),
    clash({"deepspeed-schedule", "steps=1"}, "it needs a second step"),
    needs("log-warm-up", "deepspeed-schedule", "it is a setting of DeepSpeed's schedule"),
    needs("fp32-accumulation", "precision=bf16-autocast autocast-too", "it is for bf16 gradients"),
    {{"precision=bf16", deepspeed}, "autocast-too", "DeepSpeed must be told of bf16"},
    {{"first-layer-rate", fsdp}, plain_loop, "under FSDP, Trainer refuses an optimizer that is built before it"},
  };
}

std::vector<WrittenRule> of_drivers() {
  return {
    clash({plain_loop, "label-smoothing average-tokens no-average-tokens watch=logs cache by-launcher"}, "it is a setting of Trainer"),
    clash({plain_loop, "strategy=data-parallel deepspeed-optimizer no-original-parameters"}, "a plain loop would be written otherwise for that"),
    {{plain_loop, "ragged labels=completion labels=scattered labels=one-row-empty", "accumulation strategy"}, "head", "a plain loop averages its micro-batches' means, which is right only if they are equal"},
    clash({plain_loop, "rows", "accumulation"}, "a plain loop divides a short step by the whole accumulation"),
    clash({plain_loop, "follow-up=resume", "dropout lora-dropout"}, "a plain loop's new iterator draws a random number"),
    clash({plain_loop, "packing edge-case=packed"}, "a plain loop leaves the cache on, with which transformers does not look for documents"),
    clash({"cache", "packing edge-case=packed checkpointing " + trl}, "transformers needs the cache off for that"),
    needs("dataset max-length end-token-added loss-type packing=packed packing=split packing=wrapped", trl, "it is a setting of SFTTrainer"),
    clash({trl, "head edge-case padding pad-to random-collator"}, "SFTTrainer makes its own rows and batches"),
    clash({trl, "strategy=data-parallel adapted-tables=head adapted-tables=both"}, "SFTTrainer refuses it"),
    clash({trl, "label-smoothing"}, "SFTTrainer then runs the model twice on each batch, and tunefork cannot tell which run counts"),
    clash({trl, "first-layer-rate", "method"}, "SFTTrainer adds the adapter after the optimizer is built"),
    clash({trl, "iterable", "strategy"}, "SFTTrainer chooses how a stream is shared out"),
    clash({trl, "labels=all labels=one-row-empty"}, "the data set's format says which tokens train"),
    clash({whole_text, "labels"}, "the data set's format says which tokens train"),
    {{trl, "labels=scattered"}, "dataset=conversation dataset=chat dataset=tokenized", "a completion is in one piece"},
    clash({"dataset=chat", "labels=scattered", "longest-row " + learned_positions}, "with so many headers, the rows outgrow the positions"),
    needs("end-token-added", "dataset=prompt-and-completion dataset=text dataset=formatted", "a template or the user's ids end those rows"),
    clash({"max-length", "labels=completion labels=last-three"}, "a row could be left with no label"),
    clash({"max-length", "packing"}, "with packing it is the length of a pack"),
    needs("packing=split packing=wrapped", "dataset=text dataset=formatted", "the pieces of a document have no roles"),
    clash({"packing=packed packing=split packing=wrapped", "ragged rows iterable split-batches strategy=data-parallel evaluation-step"}, "it would not be known how many rows each step has"),
    clash({"packing=packed", "dataset=chat", "labels=scattered"}, "it would not be known how many rows each step has"),
    clash({"packing=wrapped", "end-token-added"}, "the last piece of a document may be its end token alone"),
    clash({"packing", "padding pad-to random-collator labels=all"}, "the collator that flattens has no such setting"),
    clash({"packing=flattened", "iterable dispatch strategy=data-parallel", "strategy"}, "a batch of one row cannot be shared out"),
    clash({"packing", "dispatch"}, "a batch of one row cannot be shared out"),
  };
}

std::vector<WrittenRule> of_kernels() {
  const std::string unpatched = "model=falcon-7b model=falcon2-11b " + learned_positions;
  const std::string cut = "fused-head=cut-cross-entropy ";
  return {
    clash({"liger fused-head compile", "devices=3 batch=3 accumulation=3 steps=3 epochs max-steps layers=3 longest-row pad-to iterations follow-up=resume optimizer=adamw-8bit " + experts + delta_net},
          "without a GPU so large a job takes minutes"),
    clash({"compile", "adapter-start schedule dataset objective"}, "it cannot reach the compiled graph, and each job takes 10 s"),
    clash({"liger", unpatched}, "Liger does not patch this type"),
    clash({"liger", "head"}, "Liger patches causal models"),
    clash({"liger fused-head", "method=qlora"}, "Triton's interpreter runs on virtual GPUs, where bitsandbytes does not"),
    clash({"liger fused-head compile", "strategy=data-parallel"}, "the replicas are threads, whose launches cannot be told apart"),
    needs("fused-head=trl", trl, "it is a part of TRL"),
    clash({"fused-head=trl", "loss-type=nll loss-type=dft objective=orpo objective=reward"}, "TRL computes that loss from whole logits"),
    needs(cut, "precision=bf16-autocast precision=bf16", "it refuses fp32"),
    clash({cut, trl + "head label-smoothing load-balancing liger evaluation-step cache " + virtual_tokens}, "its forward pass gives only the loss of the rows"),
    clash({cut, "adapted-tables saved-tables trainable-tokens strategy=split " + fsdp + "strategy=zero3"}, "it reads the head's weight, and does not call its module"),
    clash({"liger compile", plain_loop}, "it is a setting of Trainer"),
    clash({"compile", "liger fused-head attention dropout lora-dropout checkpointing strategy=split " + fsdp + deepspeed}, "watching that would cut the compiled graph into pieces"),
    clash({"compile", "method=qlora method=dora"}, "torch.compile leaves parts of such a model uncompiled"),
    {{"attention=flash", "model=gpt2"}, "precision", "transformers cannot find the dtype to cast its fp32 queries to"},
    clash({"attention=flash", "model=gpt2", "follow-up=reload follow-up=merge"}, "the saved model is scored in fp32, and transformers cannot find the dtype to cast its queries to"),
    clash({"attention=flash", "precision", changed_weights}, "its heads are then so wide that only a sample of the frozen weights is seen"),
    clash({"attention=flash", "dropout"}, "its kernel draws masks that cannot be seen"),
    clash({"attention=flash", "model=gpt-oss-20b " + encoder}, "transformers has no FlashAttention 2 for it"),
  };
}

std::vector<WrittenRule> of_parallelism() {
  const std::string on_loading = "strategy=sharded-on-loading ";
  const std::string divided = on_loading + "context-ranks ";
  return {
    needs("tensor-ranks expert-ranks", on_loading, "transformers splits a model as it loads it"),
    needs(on_loading, "tensor-ranks expert-ranks", "it needs something to split"),
    needs("context-ranks", "strategy=fsdp2 strategy=zero3", "context parallelism runs under FSDP2, and Ulysses under ZeRO 3"),
    needs("expert-ranks", experts, "it needs experts"),
    clash({divided, "devices=3"}, "a tiny model is divided between two ranks"),
    clash({"tensor-ranks", "model=falcon-7b model=falcon2-11b model=gpt-oss-20b " + learned_positions}, "transformers has no plan for splitting its layers"),
    clash({divided, plain_loop + "head objective"}, "its users run Trainer or SFTTrainer, on a causal model"),
    clash({divided, "method=qlora method=dora adapted-tables saved-tables trainable-tokens bias lora-bias adapter-start " + virtual_tokens}, "only plain LoRA is documented for it"),
    clash({on_loading, "added-tokens"}, "a table that is split cannot be resized"),
    clash({on_loading, "optimizer=adafactor " + lossy}, "its update needs whole matrices"),
    clash({divided, "dropout lora-dropout"}, "each rank sees only its own part of the masks"),
    clash({divided, "liger fused-head compile attention=flash"}, "no document says that it works on parts of a model or of a row"),
    clash({"context-ranks", "packing edge-case=packed padding pad-to longest-row attention cache load-balancing label-smoothing " + windows + delta_net + learned_positions + "model=falcon-7b model=falcon2-11b"},
          "it takes whole rows of one width, with SDPA's plain causal attention"),
    clash({"context-ranks", "evaluation-step iterable dispatch split-batches no-even-batches no-average-tokens"}, "accelerate's own loader is not documented for parts of a row"),
    clash({"context-ranks", "strategy=zero3", "rows steps=1 steps=3 max-steps group-by-length follow-up=resume"}, "Ulysses' ranks take turns with each other's micro-batches, which must pair up"),
    clash({"context-ranks", "no-auto-values"}, "DeepSpeed counts the ranks of a batch in two ways, as it loads and as it trains"),
  };
}

std::vector<WrittenRule> of_objectives() {
  return {
    needs("objective", trl, "it is a trainer of TRL"),
    needs("beta", "objective=dpo objective=orpo objective=kto", "it is a setting of DPO, ORPO and KTO"),
    needs("given-reference precomputed-reference", "objective=dpo objective=kto", "it is a setting of DPO and KTO"),
    needs("sync-steps", "objective=dpo objective=kto kl", "it needs a reference model"),
    needs("dpo-loss sft-weight ld-alpha weighted-pairs", "objective=dpo", "it is a setting of DPO"),
    needs("kto-loss desirable-weight undesirable-weight", "objective=kto", "it is a setting of KTO"),
    needs("margins center-rewards", "objective=reward", "it is a setting of RewardTrainer"),
    needs("grpo-loss generation-steps iterations generates mask-truncated temperature two-rewards scale-rewards kl entropy-share", "objective=grpo", "it is a setting of GRPO"),
    clash({"objective", "packing loss-type end-token-added dataset=text dataset=formatted dataset=tokenized dataset=conversation dataset=chat dataset=whole-chat"}, "it is a setting of SFTTrainer"),
    clash({"objective", "labels=scattered labels=last-three longest-row"}, "its rows are prompts and completions of lengths of their own"),
    clash({"objective", "dropout lora-dropout"}, "these trainers switch dropout off, or run the model several times with it"),
    clash({"objective", "load-balancing"}, "no paper says what its load-balancing loss is a mean over"),
    clash({"objective", "precision"}, "its loss is a difference of large sums, for whose rounding no tolerance was measured"),
    clash({"objective", "evaluation-step watch=logs"}, "the reference lacks what it evaluates and logs"),
    clash({"objective", "group-by-length iterable split-batches dispatch no-dispatch"}, "these trainers choose how their rows are batched"),
    clash({"objective", "no-average-tokens"}, "no document says what it does to this loss"),
    clash({"objective", virtual_tokens}, "these trainers are documented only for LoRA"),
    clash({"objective", "bias " + changed_weights}, "the model without its adapter is then not the pretrained one"),
    clash({"objective=reward", "tied no-tied adapted-tables saved-tables trainable-tokens"}, "the reference has a classifier's tables only as they are pretrained"),
    clash({"objective=reward objective=grpo", "max-length"}, "its trainer cuts no row to that length"),
    clash({"objective", "max-length", "dataset"}, "a row could be left with no label"),
    clash({"objective=grpo objective=kto", "batch=1"}, "it compares the rows of a batch with each other"),
    clash({"objective=grpo", "rows drop-last no-even-batches"}, "GRPOTrainer leaves out the prompts that fill no batch"),
    clash({"sft-weight", "weighted-pairs"}, "no document says whether the supervised loss is weighted too"),
    clash({"sync-steps", "method precomputed-reference"}, "TRL refuses it"),
    clash({"given-reference", "method zero-init load-on-first-rank"}, "the given model is made from whole pretrained weights, without an adapter"),
    clash({"generation-steps iterations", "follow-up=resume max-steps epochs"}, "the run could end or resume among the completions of one generation"),
    clash({"generation-steps", "accumulation=3 steps"}, "the steps must end with a generation"),
    clash({"generates", "follow-up=resume mask-truncated"}, "what the model samples could differ, or all be masked"),
  };
}
// clang-format on

}  // namespace

std::vector<WrittenRule> exclusions() {
  std::vector<WrittenRule> all;
  for (const auto& part : {of_models_and_rows(), of_batches(), of_adapters(), of_optimizers_and_strategies(),
                           of_drivers(), of_kernels(), of_parallelism(), of_objectives()})
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

// clang-format off
std::vector<WrittenRule> known_crashes() {
  return {
    clash({"label-smoothing", "method=prompt", "head=causal"}, "smoothing-ignores-prompt"),
    clash({"method=prefix", "checkpointing"}, "checkpointing-drops-prefix"),
    clash({"liger", "strategy=split"}, "count-on-another-device"),
    clash({"liger", "objective=reward"}, "kernel-patch-misfits-model"),
    clash({"liger", "label-smoothing", "evaluation-step"}, "kernel-patch-misfits-model"),
    {{"liger", "strategy=fsdp2", "method"}, trl, "sharded-meets-whole"},
    clash({"strategy=sharded-on-loading", "precision=fp16-autocast"}, "sharded-meets-whole"),
    clash({"strategy=sharded-on-loading", "follow-up=resume save-step"}, "sharded-model-cannot-checkpoint"),
    {{"iterable dispatch", launched, "ragged"}, "no-dispatch pad-to", "dispatch-joins-unequal-batches"},
    {{"checkpointing=reentrant", "strategy=ddp", low_rank}, plain_loop, "ddp-counts-gradient-twice"},
    clash({"method=dora", "strategy=fsdp1"}, "dora-reads-sharded-weight"),
    clash({encoder, "strategy=fsdp2"}, "sharded-twice"),
    clash({encoder, "method=qlora"}, "new-head-quantised"),
    clash({trl, "strategy=split"}, "tensors-on-two-devices"),
    clash({"device-map=out-of-order", "packing edge-case=packed adapted-tables=embedding adapted-tables=both"}, "tensors-on-two-devices"),
    {{"strategy=split", tied, "ensure-tying trainable-tokens adapted-tables=head adapted-tables=both"}, "no-tied", "tensors-on-two-devices"},
    clash({"device-map=out-of-order", "head", "method=prompt"}, "tensors-on-two-devices"),
    clash({trl, "strategy=fsdp1", "wrap=by-size saved-tables=head saved-tables=both"}, "fused-head-reads-shard"),
    {{trl, "trainable-tokens", tied}, "no-tied", "fused-head-meets-wrapper"},
    {{trl, "trainable-tokens", "strategy=zero3"}, "zero-init", "host-tensor-in-nccl"},
    clash({"label-smoothing", "method=prefix", "model=falcon-7b model=falcon2-11b model=granite-20b model=gpt2"}, "smoothing-misnames-model"),
    {{"saved-tables head", low_rank, "strategy=fsdp1", "follow-up save-step"}, plain_loop + "sharded-checkpoint", "module-saved-on-one-rank"},
    {{"wrap=by-size", tied}, "no-tied", "tied-weights-in-two-units"},
    {{"strategy=fsdp2", "load-on-first-rank", "adapted-tables trainable-tokens saved-tables=head saved-tables=both ensure-tying", tied}, "no-tied", "tying-meets-adapter"},
    clash({"strategy=fsdp2", "sharded-checkpoint", "follow-up=resume", "adapted-tables"}, "sharded-meets-whole"),
    clash({"strategy=data-parallel", "cache", windows}, "outputs-cannot-be-gathered"),
    clash({"strategy=data-parallel", "cache", delta_net}, "cache-cannot-be-built"),
    clash({"strategy=data-parallel", "load-balancing", "evaluation-step"}, "outputs-cannot-be-gathered"),
    clash({"strategy=fsdp1", "precision=bf16", "trainable-tokens"}, "unit-mixes-dtypes"),
    {{"strategy=fsdp2", "follow-up=resume"}, "optimizer sharded-checkpoint", "empty-state-does-not-load"},
    clash({"method=prefix", "strategy=fsdp2", "precision=bf16-autocast precision=fp16-autocast"}, "prefix-has-another-dtype"),
    clash({"method=qlora", plain_loop, "follow-up=resume"}, "four-bit-state-does-not-load"),
    clash({trl, "strategy=fsdp2", "offload", "method"}, "tensors-on-two-devices"),
    {{"strategy=fsdp2", "saved-tables=embedding trainable-tokens", tied}, "no-tied ensure-tying load-on-first-rank", "tied-weights-in-two-units"},
    clash({"strategy=fsdp1", "offload", virtual_tokens}, "tensors-on-two-devices"),
    clash({"strategy=fsdp1", "wrap=by-size", virtual_tokens}, "reads-partitioned-weight"),
    clash({"strategy=fsdp1", "precision=bf16", plain_loop, "head", low_rank}, "unit-mixes-dtypes"),
    clash({"strategy=fsdp1", "ensure-tying"}, "tied-weights-in-two-units"),
    clash({"method=prefix", "strategy=data-parallel"}, "replica-has-no-parameters"),
    clash({"wrap=by-size", "strategy=fsdp2 trainable-tokens"}, "wraps-a-container"),
    clash({"checkpointing=reentrant", "wrap", "strategy=fsdp1", "method"}, "recomputes-freed-weights"),
    clash({virtual_tokens, fsdp + "strategy=zero3", "follow-up save-step"}, "prompt-saved-on-one-rank"),
    clash({"label-smoothing", "method=prompt", "model=falcon-7b model=falcon2-11b model=granite-20b model=gpt2"}, "smoothing-misnames-model"),
    {{"objective", "strategy=fsdp2", "wrap=whole-model", "saved-tables", tied}, "no-tied", "tied-weights-in-two-units"},
    clash({"objective=grpo", "checkpointing=reentrant", "wrap", "strategy=fsdp1"}, "recomputes-freed-weights"),
    clash({"device-map=out-of-order", delta_net}, "tensors-on-two-devices"),
    clash({"strategy=fsdp2", "sharded-checkpoint", "follow-up=resume", "ensure-tying"}, "sharded-meets-whole"),
    clash({"precomputed-reference", launched}, "precomputed-on-one-rank"),
    clash({"schedule=polynomial", deepspeed}, "schedule-misfits-deepspeed"),
    clash({"optimizer=adamw-8bit", "strategy=fsdp2"}, "optimizer-refuses-shards"),
    clash({"optimizer=adamw-8bit", "strategy=fsdp1", "follow-up=resume save-step"}, "eight-bit-state-not-gathered"),
    clash({"objective=dpo objective=kto kl", "strategy=fsdp1", "method=full", "load-on-first-rank offload"}, "reference-model-on-first-gpu"),
    {{delta_net, "strategy=fsdp1", "method"}, plain_loop, "layer-class-missing"},
    clash({"head", "strategy=split", "model=falcon-7b model=falcon2-11b " + learned_positions}, "labels-on-another-device"),
  };
}

const std::vector<LeftOut>& left_out() {
  static const std::vector<LeftOut> all{
    {"precision=tf32 sdpa-kernel hub-kernels", "it needs a real GPU"},
    {"liger=rope liger=rms-norm liger=layer-norm liger=swiglu liger=geglu liger=relu-squared liger=cross-entropy "
     "liger=fused-linear-cross-entropy", "`liger=all` has it, and the suite `kernels` has it alone"},
    {"patched-before-loading", "it applies the same kernels, and the suite `kernels` has it for every type"},
    {"liger=preference-loss", "today's TRL no longer calls it"},
    {"compile=inductor", "it takes a minute, and `compile=aot-eager` captures the same graphs"},
    {"int32-labels pad-token=none edge-case=token-beyond-table edge-case=label-beyond-table", "the job may be refused, and then shows nothing else"},
    {"labels=most-rows-empty", "a micro-batch without labels has no mean"},
    {"follow-up=resume-rows follow-up=reseed", "such a job is judged only on the order of its rows"},
    {"low-loss-scale", "every generated job in fp16 has it"},
    {"workaround", "it hides a defect"},
    {"device-map=in-order", "it is the map of every split model that names no other"},
    {"device-map=parameter-key device-map=no-buffer", "it is a map with a flaw, which has its own case"},
    {"devices=1 devices=4 shard=hybrid", "generated jobs have two or three devices"},
    {"head=token head=masked head=seq2seq head=image head=image-seq2seq every-layer", "only the stack's own model can be the reference for it, in `architectures`"},
    {"optimizer=paged-adamw optimizer=paged-adamw-8bit", "without a GPU it is the same as the one that is not paged"},
    {"optimizer=torchao-adamw-8bit", "few stacks have torchao"},
    {"dpo-loss=hinge dpo-loss=robust dpo-loss=exo-pair dpo-loss=nca-pair dpo-loss=sppo-hard dpo-loss=apo-zero dpo-loss=apo-down "
     "dpo-loss=discopop dpo-loss=sigmoid-norm divergence sft-as-rpo grpo-loss=cispo grpo-loss=sapo grpo-loss=luspo sequence-level "
     "kl-by-ratio normalise-each-reward entropy-bonus", "it changes only the formula of a loss, which its case in `objectives` checks"},
    {"model=llama-2-13b", "its tiny model has no trait of its own"},
  };
  return all;
}
// clang-format on

}  // namespace tunefork::space
