# Runs the Windows and macOS programs on the systems themselves, for what Wine and a cross-compiler
# cannot show. This workflow passes actionlint, and has never been run.
name: Real Windows and macOS

on: workflow_dispatch

permissions:
  contents: read

jobs:
  build:
    name: Cross-compile
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    steps:
      - name: Install what the next actions need
        run: apt-get update && apt-get install -y bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Build the archives, and the unit tests for Windows
        run: |
          scripts/release windows macos macos-x86_64
          cmake --build --preset windows --target unit_tests
          cp build/windows/tests/unit_tests.exe dist/
          # Git on Windows could change the fixtures' line endings.
          cp -r --parents tests/fixtures tests/fuzz/corpus dist/
      - uses: actions/upload-artifact@v4
        with:
          name: programs
          path: dist/
          include-hidden-files: true

  windows:
    needs: build
    runs-on: windows-2025
    timeout-minutes: 45
    defaults:
      run:
        shell: pwsh
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: programs
      - name: Unpack the program, and make the locations to try
        id: prepare
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          Expand-Archive blobcheck-*-windows-x86_64.zip .
          New-Item -ItemType Directory C:\trial, C:\trial\ntfs, C:\trial\target, C:\trial\shared
          Copy-Item blobcheck-*-windows-x86_64\blobcheck.exe C:\trial
          icacls C:\trial /grant '*S-1-5-32-545:(OI)(CI)M'
          New-Item -ItemType Junction -Path C:\trial\junction -Target C:\trial\target
          New-SmbShare -Name trial -Path C:\trial\shared -FullAccess Everyone
          'create vdisk file=C:\exfat.vhdx maximum=1024 type=expandable', 'attach vdisk',
            'create partition primary', 'format fs=exfat quick', 'assign letter=X' |
            Set-Content exfat.txt
          diskpart /s exfat.txt
          'LOCATIONS=C:\trial\ntfs X:\ C:\trial\junction \\localhost\trial' >> $env:GITHUB_ENV
      - name: Unit tests
        env:
          BLOBCHECK_FIXTURES: ${{ github.workspace }}\tests\fixtures
        run: .\unit_tests.exe
      - name: selftest as an administrator
        if: ${{ !cancelled() && steps.prepare.outcome == 'success' }}
        run: |
          $failures = 0
          foreach ($location in -split $env:LOCATIONS) {
            C:\trial\blobcheck.exe selftest $location
            if ($LASTEXITCODE -ne 0) { $failures++ }
          }
          exit $failures
      - name: selftest as a standard user
        if: ${{ !cancelled() && steps.prepare.outcome == 'success' }}
        run: |
          $password = ConvertTo-SecureString "Aa1!$(New-Guid)" -AsPlainText -Force
          New-LocalUser standard -Password $password | Add-LocalGroupMember Users
          $user = [PSCredential]::new('standard', $password)
          $failures = 0
          foreach ($location in -split $env:LOCATIONS) {
            $run = Start-Process C:\trial\blobcheck.exe "selftest $location" -Credential $user `
              -WorkingDirectory C:\trial -RedirectStandardOutput out.txt `
              -RedirectStandardError errors.txt -Wait -PassThru
            Get-Content out.txt, errors.txt
            if ($run.ExitCode -ne 0) { $failures++ }
          }
          exit $failures

  macos:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: macos-15, cpu: arm64}
          - {runner: macos-15-intel, cpu: x86_64}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: programs
      - name: Install the program
        id: prepare
        run: |
          tar -xzf blobcheck-*-macos-${{ matrix.cpu }}.tar.gz --strip-components=1
          sudo mkdir -p /usr/local/bin
          sudo install blobcheck /usr/local/bin/
      - name: selftest on each file system
        run: |
          status=0
          for system in APFS 'Case-sensitive APFS' ExFAT; do
            hdiutil create -ov -size 1g -fs "$system" -volname TRIAL trial.dmg
            hdiutil attach trial.dmg
            /usr/local/bin/blobcheck selftest /Volumes/TRIAL || status=1
            hdiutil detach -force /Volumes/TRIAL
          done
          exit "$status"
      - name: Each launchd job reports a corrupt blob
        if: ${{ !cancelled() && steps.prepare.outcome == 'success' }}
        run: |
          models=~/.ollama/models
          tags=$models/manifests/localhost/trial/model
          digest=$(echo intact | shasum -a 256 | cut -c1-64)
          mkdir -p "$models/blobs" "$tags" ~/Library/LaunchAgents ~/Library/Logs
          echo broken >"$models/blobs/sha256-$digest"
          printf '{"schemaVersion":2,"layers":[{"mediaType":"%s","digest":"sha256:%s","size":7}]}' \
            application/vnd.ollama.image.model "$digest" >"$tags/latest"
          for job in audit watch; do
            cp "share/blobcheck/launchd/local.blobcheck.$job.plist" ~/Library/LaunchAgents/
            launchctl bootstrap "gui/$UID" ~/Library/LaunchAgents/"local.blobcheck.$job.plist"
            launchctl kickstart "gui/$UID/local.blobcheck.$job"
            log=~/Library/Logs/blobcheck-$job.log
            for _ in {1..120}; do
              grep -qs "${digest:0:12}" "$log" || sleep 1
            done
            launchctl bootout "gui/$UID/local.blobcheck.$job"
            cat "$log"
            grep -q "${digest:0:12}" "$log"
          done

  homebrew:
    runs-on: macos-26
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: brew install cmake ninja boost cli11 fmt isa-l nlohmann-json openssl@3 tbb tomlplusplus
      - run: cmake --preset macos && cmake --build --preset macos
      - run: build/macos/blobcheck selftest
