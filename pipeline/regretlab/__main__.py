from regretlab.cli import main

main(prog_name="regretlab")
