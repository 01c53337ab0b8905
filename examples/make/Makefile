# Makes a model static before it is deployed. Runs again only when the model, its external data or this file changes.
#
#     make MODEL=path/to/model.onnx DIMS="batch=1 seq=128"

ONNXFOLD ?= onnxfold
MODEL ?= ../t5_decoder.onnx
DIMS ?= batch=1 seq=8 encoder_seq=16

deploy/model.onnx: $(MODEL) Makefile
	mkdir -p $(@D)
	$(ONNXFOLD) $< $@ --dim $(DIMS) --require-static --check --depfile $@.d --report $@.json -q

-include deploy/model.onnx.d

.PHONY: clean
clean:
	rm -rf deploy
