"""Randomly initialised students, small enough to train in a blink. They need no download."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

_IMAGE_TOKENS = ["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
_TEMPLATE = (
    "{% for message in messages %}{{ message.role }}:{{ '\n' }}"
    "{% if message.content is string %}{{ message.content }}{% else %}{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}{% endif %}<end_of_utterance>{% endfor %}"
    "{% if add_generation_prompt %}assistant:{{ '\n' }}{% endif %}"
)


def _tokenizer(special, template, corpus=()):
    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    bytes_first = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False)
    core.train_from_iterator(corpus, bytes_first)
    core.add_special_tokens(["<pad>", *special])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="<end_of_utterance>", chat_template=template
    )
    ends = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id, "bos_token_id": None}
    return tokenizer, ends


def save_tiny(folder, *, vision=True, seed=0, width=32, layers=1, corpus=()):
    """Without a `corpus` to learn tokens from, each byte is one."""
    torch.manual_seed(seed)
    tokenizer, ends = _tokenizer(_IMAGE_TOKENS, _TEMPLATE, corpus)
    small = {
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": 4,
    }
    text = transformers.LlamaConfig(vocab_size=len(tokenizer), max_position_embeddings=4096, **small, **ends)
    if vision:
        config = transformers.Idefics3Config(
            text_config=text.to_dict(),
            vision_config={"image_size": 32, "patch_size": 8, **small},
            image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
            pad_token_id=tokenizer.pad_token_id,
        )
        side = {"longest_edge": 32}
        images = transformers.Idefics3ImageProcessorPil(size=side, max_image_size=side, do_image_splitting=False)
        model = transformers.Idefics3ForConditionalGeneration(config)
        processor = transformers.Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=_TEMPLATE)
    else:
        model, processor = transformers.LlamaForCausalLM(text), tokenizer
    return _save(folder, model, processor, ends)


def save_qwen(folder, text=None, vision=None, dtype=torch.float32):
    """A Qwen2.5-VL with a token for each byte; `text` and `vision` change its sizes. It needs torchvision."""
    torch.manual_seed(0)
    marks = {
        "vision_start_token_id": "<|vision_start|>",
        "image_token_id": "<|image_pad|>",
        "vision_end_token_id": "<|vision_end|>",
    }
    template = _TEMPLATE.replace("<image>", "".join(marks.values()))
    marks["video_token_id"] = "<|video_pad|>"
    tokenizer, ends = _tokenizer([*marks.values(), "<end_of_utterance>"], template)
    small = {"hidden_size": 64, "intermediate_size": 128}
    layers = {"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}
    rope = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [2, 3, 3]}}
    tower = {"depth": 2, "num_heads": 4, "out_hidden_size": 64, "fullatt_block_indexes": [1]}
    config = transformers.Qwen2_5_VLConfig(
        text_config={"vocab_size": len(tokenizer)} | small | layers | rope | ends | (text or {}),
        vision_config=small | tower | (vision or {}),
        **{name: tokenizer.convert_tokens_to_ids(mark) for name, mark in marks.items()},
    )
    processor = transformers.Qwen2_5_VLProcessor(
        transformers.Qwen2VLImageProcessor(), tokenizer, transformers.Qwen2VLVideoProcessor(), chat_template=template
    )
    return _save(folder, transformers.AutoModelForImageTextToText.from_config(config, dtype=dtype), processor, ends)


def _save(folder, model, processor, ends):
    model.generation_config.update(**ends)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
