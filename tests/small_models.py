"""Small transformers with random weights, so that tests need no download."""

from noisyag_core.data.demo import demo_dataset

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
BERT_LIKE = {**SIZES, "intermediate_size": 48, "initializer_range": 0.1}
CONFIGS = {
    "bert": BERT_LIKE,
    "roberta": BERT_LIKE,
    "mpnet": BERT_LIKE,
    "deberta": {**BERT_LIKE, "pooler_hidden_size": 32, "relative_attention": True},
    "llama": BERT_LIKE,
    "t5": {"d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 1, "num_heads": 2},
    "distilbert": {**SIZES, "hidden_dim": 48},
    "deberta-v2": {
        **BERT_LIKE,
        "pooler_hidden_size": 32,
        "relative_attention": True,
        "position_buckets": 32,
        "pos_att_type": ["p2c", "c2p"],
        "position_biased_input": False,
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
    },
    "bart": {
        "d_model": 32,
        **{f"{side}_layers": 1 for side in ("encoder", "decoder")},
        **{f"{side}_attention_heads": 2 for side in ("encoder", "decoder")},
        **{f"{side}_ffn_dim": 48 for side in ("encoder", "decoder")},
    },
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 48},
}
PAIRS = {
    "bert": "<s> $A </s> $B:1 </s>:1",
    "bart": "<s> $A </s> </s> $B </s>",
    "roberta": "<s> $A </s> </s> $B </s>",
    "xlnet": "$A </s> $B:1 </s>:1 <s>:2",
}
"""How the real tokenizers mark a pair. The others here mark none."""
TYPED = {"bert": ["token_type_ids"], "xlnet": ["token_type_ids"]}


def make_model(kind, folder, head="AutoModel", **settings):
    import tokenizers
    import torch
    import transformers

    texts = demo_dataset().items["text"][:500]
    words = sorted({word.strip(".,") for text in texts for word in text.lower().split()})
    vocabulary = {word: n for n, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *words])}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    core.normalizer = tokenizers.normalizers.Lowercase()
    core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    core.post_processor = tokenizers.processors.TemplateProcessing(
        single="$A </s> <s>" if kind == "xlnet" else "<s> $A </s>",
        pair=PAIRS.get(kind),
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        eos_token="</s>",
        unk_token="<unk>",
        model_input_names=["input_ids", "attention_mask", *TYPED.get(kind, ())],
        padding_side="left" if kind == "xlnet" else "right",
    ).save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(vocabulary), pad_token_id=1, **CONFIGS[kind] | settings
    )
    torch.manual_seed(0)
    getattr(transformers, head).from_config(config).save_pretrained(folder)
    return str(folder)


def gradients_of(network):
    """The fast path never reads the last block's key bias, whose gradient is zero anyway."""
    return {
        name: weights.new_zeros(weights.shape) if weights.grad is None else weights.grad
        for name, weights in network.named_parameters()
    }
