demo: build/rosgate
	@bash make/demo.sh build/rosgate build/demo
