<?xml version="1.0" encoding="UTF-8"?>
<!-- Makes the two .debs and the tarball from cli/target/cglet. Run by "mvn package". -->
<project name="packages" default="all">
  <taskdef name="deb" classname="org.vafer.jdeb.ant.DebAntTask"/>
  <!-- Ant's own gzip has no level, and Debian's policy asks for the highest. -->
  <taskdef name="gzip9" classname="org.apache.ant.compress.taskdefs.GZip"/>

  <property name="dist" location="../cli/target/cglet"/>
  <property name="share" location="target/stage/share"/>
  <property name="doc" location="${share}/doc/cglet"/>
  <property name="deb" location="target/stage/deb"/>

  <target name="all" depends="tarball, deb, kubelet-deb"/>

  <!-- What both packages hold besides the program. -->
  <target name="share">
    <delete includeemptydirs="true" quiet="true">
      <fileset dir="target" includes="stage/** *.deb *.tar.gz"/>
    </delete>
    <java classname="io.cglet.cli.ShellFiles" classpath="${dist}/lib/cglet.jar" fork="true" failonerror="true">
      <jvmarg value="-XX:TieredStopAtLevel=1"/>
      <arg file="${share}"/>
    </java>
    <gzip9 src="${share}/man/man1/cglet.1" destfile="${share}/man/man1/cglet.1.gz" level="9"/>
    <delete file="${share}/man/man1/cglet.1"/>
    <copy todir="${doc}">
      <fileset dir="../docs" includes="*.md"/>
      <fileset dir=".." includes="CHANGELOG.md examples/**"/>
      <fileset file="src/deb/doc/copyright"/>
    </copy>
    <replace file="${doc}/CHANGELOG.md" token="](docs/" value="]("/>
    <replace file="${doc}/metrics.md" token="](../examples/" value="](examples/"/>
  </target>

  <target name="tarball" depends="share">
    <property name="top" value="cglet-${version}"/>
    <copy file="src/unit/cglet.service" todir="target/stage/tarball">
      <filterchain><replacestring from="/usr/bin/cglet" to="/usr/local/bin/cglet"/></filterchain>
    </copy>
    <tar destfile="target/${top}.tar.gz" compression="gzip" longfile="posix">
      <tarfileset dir="${dist}" includes="bin/*" prefix="${top}" filemode="755"/>
      <tarfileset dir="${dist}" includes="lib/** cache" excludes="lib/built" prefix="${top}"/>
      <tarfileset dir="${share}" prefix="${top}/share"/>
      <tarfileset dir="target/stage/tarball" prefix="${top}/share/cglet"/>
      <tarfileset dir="src/etc" prefix="${top}/share/cglet"/>
      <tarfileset dir="src/slice" prefix="${top}/share/cglet/cglet.slice.d"/>
      <tarfileset dir="src/slice" prefix="${top}/share/cglet/cglet-.slice.d"/>
    </tar>
  </target>

  <target name="deb" depends="share">
    <tstamp>
      <format property="date" pattern="EEE, dd MMM yyyy HH:mm:ss Z" locale="en,US" timezone="UTC"/>
    </tstamp>
    <copy todir="${deb}" encoding="UTF-8">
      <fileset dir="src/deb" includes="control/* doc/changelog"/>
      <filterset>
        <filter token="version" value="${version}"/>
        <filter token="date" value="${date}"/>
      </filterset>
    </copy>
    <gzip9 src="${deb}/doc/changelog" destfile="${deb}/doc/changelog.gz" level="9"/>
    <mkdir dir="${deb}/private/etc/cglet/pods"/>
    <mkdir dir="${deb}/public/var/cache/cglet"/>
    <deb destfile="target/cglet_${version}_all.deb" control="${deb}/control">
      <tarfileset dir="src/etc" prefix="etc/cglet"/>
      <!-- Manifests hold Secrets. -->
      <tarfileset dir="${deb}/private" includes="etc/cglet/pods" dirmode="700"/>
      <tarfileset dir="${deb}/public" includes="var/cache/cglet"/>
      <tarfileset dir="src/unit" prefix="lib/systemd/system"/>
      <tarfileset dir="src/slice" prefix="lib/systemd/system/cglet.slice.d"/>
      <!-- This name stands for every slice within it. -->
      <tarfileset dir="src/slice" prefix="lib/systemd/system/cglet-.slice.d"/>
      <tarfileset dir="${dist}" includes="bin/*" prefix="usr/lib/cglet" filemode="755"/>
      <tarfileset dir="${dist}" includes="lib/**" excludes="lib/built" prefix="usr/lib/cglet"/>
      <tarfileset dir="${share}" prefix="usr/share"/>
      <tarfileset dir="${deb}/doc" includes="changelog.gz" prefix="usr/share/doc/cglet"/>
      <tarfileset dir="src/deb/lintian" prefix="usr/share/lintian/overrides"/>
      <link name="usr/bin/cglet" target="../lib/cglet/bin/cglet"/>
      <link name="usr/lib/cglet/cache" target="/var/cache/cglet"/>
    </deb>
    <delete file="target/cglet_${version}_all.changes"/>
  </target>

  <!-- The kubelet's command and unit. The unit is cglet's own under that name. -->
  <target name="kubelet-deb" depends="deb">
    <property name="kubelet" location="target/stage/kubelet"/>
    <copy todir="${kubelet}" encoding="UTF-8">
      <fileset dir="src/kubelet" includes="control/* unit/**"/>
      <filterset><filter token="version" value="${version}"/></filterset>
    </copy>
    <copy file="src/unit/cglet.service" tofile="${kubelet}/unit/kubelet.service">
      <filterchain>
        <replacestring from="/usr/bin/cglet daemon" to="/usr/bin/kubelet"/>
        <replacestring from="systemctl edit cglet" to="systemctl edit kubelet"/>
        <replacestring from="cglet node agent" to="cglet node agent, in the kubelet's place"/>
      </filterchain>
    </copy>
    <mkdir dir="${kubelet}/private/etc/kubernetes/manifests"/>
    <deb destfile="target/cglet-kubelet_${version}_all.deb" control="${kubelet}/control">
      <tarfileset dir="${kubelet}/private" includes="etc/kubernetes/manifests" dirmode="700"/>
      <tarfileset dir="${kubelet}/unit" prefix="lib/systemd/system"/>
      <tarfileset dir="src/kubelet/bin" prefix="usr/bin" filemode="755"/>
      <tarfileset dir="src/deb/doc" includes="copyright" prefix="usr/share/doc/cglet-kubelet"/>
      <tarfileset dir="${deb}/doc" includes="changelog.gz" prefix="usr/share/doc/cglet-kubelet"/>
    </deb>
    <delete file="target/cglet-kubelet_${version}_all.changes"/>
  </target>
</project>
