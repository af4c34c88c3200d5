<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.cglet</groupId>
    <artifactId>cglet-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>cglet-cli</artifactId>
  <description>The cglet command.</description>

  <!-- This is the order of the class path. The JVM opens the jars before the one that it needs, and keeps their indexes. -->
  <dependencies>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
      <version>${picocli.version}</version>
    </dependency>
    <dependency>
      <groupId>io.cglet</groupId>
      <artifactId>cglet-agent</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.bouncycastle</groupId>
      <artifactId>bcpkix-jdk18on</artifactId>
    </dependency>
    <dependency>
      <groupId>org.jline</groupId>
      <artifactId>jline-terminal</artifactId>
      <version>4.6.0</version>
    </dependency>
    <dependency>
      <groupId>io.cglet</groupId>
      <artifactId>cglet-test-fixtures</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.5.1</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <!-- Leaves a folder that runs from anywhere in target/cglet: bin/cglet, lib/ and cache/. -->
  <properties>
    <dist>${project.build.directory}/cglet</dist>
  </properties>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
        <filtering>true</filtering>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifest>
              <addClasspath>true</addClasspath>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>package</phase>
            <goals><goal>copy-dependencies</goal></goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <outputDirectory>${project.build.directory}/dependencies</outputDirectory>
              <silent>true</silent>
            </configuration>
          </execution>
          <execution>
            <id>bouncycastle</id>
            <phase>package</phase>
            <goals><goal>copy-dependencies</goal></goals>
            <configuration>
              <includeGroupIds>org.bouncycastle</includeGroupIds>
              <outputDirectory>${project.build.directory}/dependencies/bouncycastle</outputDirectory>
              <silent>true</silent>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.2.0</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals><goal>run</goal></goals>
            <configuration>
              <target>
                <!-- Deleted, not overwritten: an agent that is running has these files mapped. -->
                <delete dir="${dist}"/>
                <move todir="${dist}/lib">
                  <fileset dir="${project.build.directory}/dependencies"/>
                </move>
                <copy file="${project.build.directory}/${project.build.finalName}.jar" tofile="${dist}/lib/cglet.jar"/>
                <!-- Left in their jars, these would be unpacked at each start into a folder that may be noexec. -->
                <unzip dest="${dist}/lib/native">
                  <fileset dir="${dist}/lib" includes="jna-*.jar jffi-*-native.jar"/>
                  <!-- JNA has no build for the two that are left out. -->
                  <patternset includes="com/sun/jna/linux-*/*.so jni/*-Linux/*.so"
                              excludes="jni/ppc64-Linux/** jni/sparcv9-Linux/**"/>
                </unzip>
                <copy file="src/main/sh/cglet" todir="${dist}/bin"/>
                <chmod file="${dist}/bin/cglet" perm="755"/>
                <mkdir dir="${dist}/cache"/>
                <!-- The first start makes the class-data archive, while the folder is surely writable. -->
                <exec executable="${dist}/bin/cglet" failonerror="true">
                  <arg value="--version"/>
                </exec>
                <touch file="${dist}/lib/built"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
