#!/bin/sh
# Runs the JMS gateway. CLASSPATH may name a provider's jars, and JAVA_OPTS has options for Java.
files=$(dirname "$(readlink -f "$0")")/@FILES@
# Java decodes paths by the locale, and a service often has none.
export LC_ALL=C.UTF-8
# The heap holds little for long, so a small young generation keeps the process small.
# shellcheck disable=SC2086
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -XX:+UseSerialGC -Xms32m -Xmn16m -XX:-UsePerfData \
    -XX:+ExitOnOutOfMemoryError ${JAVA_OPTS:-} -Djna.library.path="$files" -Djna.encoding=UTF-8 \
    -cp "$files/rebeca-jms.jar:${CLASSPATH:+$CLASSPATH:}@JARS@" rebeca.jms.Gateway "$@"
