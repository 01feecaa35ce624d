"""Answer a prompt with a language model whose arithmetic is all in schedc.

python -m examples.llama "Why is the sky blue?"
"""

from __future__ import annotations

import argparse
import sys
import time

from examples.llama.convert import DEFAULT, FILE_TYPES, default_file, load_tokenizer
from examples.llama.model import Model

CHAT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"  # the default model's form


def stream(model, tokenizer, prompt, most):
    """Print the likeliest token each time, and then the rates."""
    tokens, answer, shown = tokenizer.encode(prompt).ids, [], ""
    model.eval([0])  # builds the kernels, or loads them
    model.reset()
    started = time.perf_counter()
    logits = model.eval(tokens)
    prompted = time.perf_counter()
    for _ in range(min(most, model.context - model.position)):
        if (token := int(logits.argmax())) == model.end_token:
            break
        answer.append(token)
        text = tokenizer.decode(answer).rstrip("\ufffd")  # a token may end within a character
        print(text[len(shown) :], end="", flush=True)
        shown = text
        logits = model.eval([token])
    made, seconds = model.position - len(tokens), time.perf_counter() - prompted
    print(flush=True)
    print(
        f"prompt: {len(tokens)} tokens, {len(tokens) / (prompted - started):.0f} tokens/s; ", end=""
    )
    print(f"generation: {made} tokens, {made / seconds:.0f} tokens/s")


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m examples.llama", description=__doc__.split("\n")[0])
    parser.add_argument("prompt")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--type", choices=FILE_TYPES, help=f"of {DEFAULT} (default: Q8_0)")
    source.add_argument("--model", help="a GGUF file, which continues the prompt as it is given")
    parser.add_argument("--tokenizer", help="a tokenizer.json, which --model needs")
    parser.add_argument("--tokens", type=int, default=256, help="the most to generate")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args(arguments)
    if options.model and not options.tokenizer:
        parser.error("--model needs --tokenizer")
    try:
        tokenizer = load_tokenizer(options.tokenizer)
        model = Model(options.model or default_file(options.type or "Q8_0"), options.threads)
        prompt = options.prompt if options.model else CHAT.format(options.prompt)
        stream(model, tokenizer, prompt, options.tokens)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
