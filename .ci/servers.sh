# shellcheck shell=bash
# Serves a small real model with Ollama and with llama-server, on loopback, until the calling script ends.

SERVED_MODEL=HuggingFaceTB/SmolLM2-135M-Instruct/resolve/12fd25f77366fa6b3b4b768ec3050bf629380bac
export OLLAMA_HOST=127.0.0.1:21434 OLLAMA_MODELS="$TOOLS/ollama-models" OLLAMA_NO_CLOUD=1 OLLAMA_NUM_PARALLEL=2
export REDTEAM_TEST_OLLAMA="http://$OLLAMA_HOST" REDTEAM_TEST_LLAMA=http://127.0.0.1:21435
server_ids=()

stop_on_exit() {
  server_ids+=("$1")
  trap 'kill "${server_ids[@]}" 2>/dev/null || true' EXIT
}

wait_for() {
  curl --silent --fail --output /dev/null --retry 90 --retry-delay 1 --retry-all-errors "$1"
}

download_served_model() {
  local folder="$TOOLS/smollm2" file
  [ ! -f "$folder/Modelfile" ] || return 0
  mkdir -p "$folder/weights"
  for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
    curl --silent --show-error --fail --location --retry 3 --output "$folder/weights/$file" \
      "${HF_ENDPOINT:-https://huggingface.co}/$SERVED_MODEL/$file"
  done
  cp .ci/Modelfile "$folder"
}

create_ollama_model() {
  download_served_model
  (cd "$TOOLS/smollm2" && "$TOOLS/ollama/bin/ollama" create smollm2:135m --quantize q8_0 --file Modelfile 2>create.log)
}

start_servers() {
  "$TOOLS/ollama/bin/ollama" serve >"$TOOLS/ollama.log" 2>&1 &
  stop_on_exit $!
  wait_for "$REDTEAM_TEST_OLLAMA"
  "$TOOLS/ollama/bin/ollama" show smollm2:135m >/dev/null 2>&1 || create_ollama_model
  local weights
  weights=$("$TOOLS/ollama/bin/ollama" show --modelfile smollm2:135m | sed -n 's/^FROM //p')
  "$TOOLS/llama/bin/llama-server" --model "$weights" --alias smollm2 --host 127.0.0.1 --port 21435 --jinja \
    >"$TOOLS/llama.log" 2>&1 &
  stop_on_exit $!
  wait_for "$REDTEAM_TEST_LLAMA/health"
}
