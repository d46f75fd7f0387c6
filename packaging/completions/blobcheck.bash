# shellcheck shell=bash
_blobcheck() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local commands='check repair protect setup prestart watch status quarantine seal copy merge selftest'
  local output='--format --report --quiet' engine='--jobs --kernel'
  local reading="--model --all --service --quarantine --kind --host --from-disk --max-age
    --state-dir --no-state --deadline --rate-limit --ignore-missing $output $engine"
  local check="$reading --quick --shard --loadable"
  local sources='--from --offline --insecure'
  local online='--online --repo --stall-timeout --first-byte-timeout'
  local word command='' words=''
  COMPREPLY=()
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ -n $command || " $commands " != *" $word "* ]] || command=$word
  done

  case $previous in
    --format) words='text json prometheus monitoring' ;;
    --kind) words='ollama generic huggingface oci registry git-lfs npm bazel restic containerd
      docker-model-runner ramalama files' ;;
    --kernel) words='shani-x2 shani-sse-x2 avx512-x16 avx2-x8 armsha-x2 libcrypto' ;;
    --config | --report | --state-dir | --on-event | --from | --to) return ;;
    --model | --digest | --repo | --host | --max-age | --older-than | --deadline | --rate-limit | --shard | --jobs | --parity | --*-timeout)
      compopt +o default 2>/dev/null
      return
      ;;
    *)
      case $command:$current in
        repair:-*) words="--help --config $check $sources --in-place --by-copy --revert --dry-run
          --digest $online" ;;
        protect:-*) words="--help --config $check --to --parity" ;;
        prestart:-*) words="--help $check $sources --repair --strict" ;;
        watch:-*) words="--help --config $reading $sources --guard --strict --repair --in-place --protect
          --by-copy --seal --notify --on-event --to --parity" ;;
        status:-*) words='--help --config --format --state-dir' ;;
        quarantine:-*) words='--help --all --service --kind --yes --older-than --state-dir' ;;
        seal:-*) words="--help --update --force --quiet --state-dir --no-state $engine
          $online --insecure" ;;
        copy:-*) words='--help --model --replace --dry-run --ignore-missing --quiet --rate-limit
          --state-dir --no-state' ;;
        setup:-*) words='--help --config --dry-run --no-service --remove' ;;
        merge:-*) words="--help $output" ;;
        selftest:-*) words="--help $engine" ;;
        *:-*) words="--help --config $check --digest $online --insecure --version" ;;
        quarantine:*) [[ $previous != quarantine ]] || words='list restore purge' ;;
        :*)
          compopt -o plusdirs 2>/dev/null
          words=$commands
          ;;
      esac
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _blobcheck blobcheck
