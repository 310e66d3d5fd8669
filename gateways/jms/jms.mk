# rebeca-jms is a script that runs a jar, which calls the bridge through JNA.

JAR_DIR ?= /usr/share/java
# $(call jars,NAME...) as a class path
jars = $(subst $() ,:,$(1:%=$(JAR_DIR)/%.jar))
JMS_JARS := $(call jars,jna geronimo-jms_1.1_spec activemq-client geronimo-j2ee-management-1.1-spec hawtbuf \
	slf4j-api slf4j-nop)
JMS_TEST_JARS := $(JMS_JARS):$(call jars,jackson-core jackson-databind jackson-annotations)

GATEWAYS += jms
INSTALLABLE_GATEWAYS += $(if $(and $(call has_packages),$(shell command -v javac),$(wildcard $(JAR_DIR)/jna.jar),\
	$(wildcard $(JAR_DIR)/activemq-client.jar)),jms)

# $(call build_jar,CLASS PATH) makes the target of the Java files among its prerequisites. Some jars'
# manifests name others that Debian leaves out.
build_jar = rm -rf $@.classes && \
	javac -J-XX:TieredStopAtLevel=1 --release 17 -encoding UTF-8 -XDstringConcat=inline -Xlint:all,-path -Werror \
		-cp $(1) -d $@.classes $(filter %.java,$^) && \
	jar -J-XX:TieredStopAtLevel=1 --create --file $@ -C $@.classes .
# $(call write_launcher,FILE,FOLDER OF THE JAR FROM THERE)
write_launcher = sed 's|@FILES@|$(2)|; s|@JARS@|$(JMS_JARS)|' gateways/jms/rebeca-jms.sh >$(1) && chmod 755 $(1)

$(GATEWAY_DIR)/rebeca-jms.jar: $(wildcard gateways/jms/src/rebeca/jms/*.java) $(GATEWAY_DIR)/jms/layout.c.o | need-jms
	$(call build_jar,$(JMS_JARS))

$(GATEWAY_DIR)/rebeca-jms: gateways/jms/rebeca-jms.sh gateways/jms/jms.mk $(GATEWAY_DIR)/rebeca-jms.jar
	$(call write_launcher,$@,.)

gateway-jms: $(GATEWAY_DIR)/rebeca-jms $(GATEWAY_DIR)/librebeca-bridge.so

install-gateway-jms: $(GATEWAY_DIR)/rebeca-jms.jar $(BRIDGE_OBJECTS)
	$(call link_installed,libexec/librebeca-bridge.so,-shared)
	install -m 644 $< '$(INSTALL_ROOT)/libexec/'
	mkdir -p '$(INSTALL_ROOT)/bin'
	$(call write_launcher,'$(INSTALL_ROOT)/bin/rebeca-jms',../libexec)

# The clients of the tests, the benchmark and the demo.
$(GATEWAY_DIR)/jms-clients.jar: $(wildcard gateways/jms/tests/rebeca/jms/*.java gateways/jms/bench/*.java gateways/demo/*.java) \
		$(GATEWAY_DIR)/rebeca-jms.jar
	$(call build_jar,$(GATEWAY_DIR)/rebeca-jms.jar:$(JMS_TEST_JARS))

prepare-gateway-jms: $(GATEWAY_DIR)/jms-clients.jar need-activemq
TEST_WRAPPER_jms = JMS_CLIENTS=$(abspath $(GATEWAY_DIR)/jms-clients.jar):$(abspath $(GATEWAY_DIR)/rebeca-jms.jar):$(JMS_TEST_JARS)

bench-gateway-jms: prepare-gateway-jms
	$(GATEWAY_ENV) $(TEST_WRAPPER_jms) python3 gateways/jms/bench/run.py
