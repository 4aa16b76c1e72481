@echo off
rem Runs one check on Windows: work\verify.cmd -Only 010-
rem Exit codes: 0 pass, 1 fail, 2 skip, anything else is an error. Only 0 passes.
setlocal
set "check="
if "%~2"=="" goto missing
for %%f in (work\checks\%~2*.py) do if defined check (goto shared) else set "check=%%f"
if not defined check goto missing
python "%check%"
exit /b %errorlevel%

:missing
echo there is no work\checks\%~2*.py; for another language, edit work\verify.cmd 1>&2
exit /b 3

:shared
echo several files in work\checks start with %~2; give each its own prefix 1>&2
exit /b 3
