"""The child's side of `local.serve`: a key comes in, and an address goes out."""

import os
import sys

CONTEXT = 16_384  # tokens; a model that was trained on fewer gets those
MAX_REPLY = 2_048


def main() -> None:
    address = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # llama.cpp logs to both
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path, params.api_keys = sys.argv[1], [input()]
    params.hostnames, params.port, params.ui = ["127.0.0.1"], 0, False
    params.cors_origins, params.cors_origins_explicit = "localhost", True  # the default is *
    params.n_ctx, params.n_predict, params.n_parallel = CONTEXT, MAX_REPLY, 1
    params.cache_ram_mib = 1024  # the default is 8 GB
    params.sampling.temp, params.sampling.seed = 0.2, 0  # so that a run can be repeated
    params.verbosity = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(os.cpu_count() or 2, 8)
    # Replies repeat much of the prompt, so guessing the next tokens from it saves time.
    params.speculative.types = [
        xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
    ]
    params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = 3, 8
    server = xllamacpp.Server(params)
    print(server.listening_address, file=address, flush=True)
    sys.stdin.read()  # it ends when the parent does, even under kill -9
    os._exit(0)


if __name__ == "__main__":
    main()
